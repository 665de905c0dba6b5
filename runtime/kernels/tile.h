/* A matrix product is covered by tiles of `rows` pixels by `vectors` vectors of output channels,
 * each of which stays in registers. The channels of one tile are a block.
 *
 * Weights are packed in panels of `panel` vectors of channels, in the order that a tile reads them.
 * A tall tile is one panel wide, and a tile of few rows takes several at once. So one copy of a
 * matrix serves any number of rows. */
#pragma once

#include "kernels/image.h"
#include "shapes/tiling.h"
#include "simd/vector.h"

/* One tile's place. */
typedef struct {
    int pixel, pixels; /* the first, and how many */
    int block, group;
    int channel, channels;
} Tile;

INLINE int blocks_in_group(const TilingShape *tiling)
{
    return ceiling(tiling->filters, tiling->vectors * LANES);
}

INLINE int outer_trips(const TilingShape *tiling, int pixels)
{
    return tiling->weights_stay ? tiling->groups * blocks_in_group(tiling)
                                : ceiling(pixels, tiling->rows);
}

INLINE int inner_trips(const TilingShape *tiling, int pixels)
{
    return tiling->weights_stay ? ceiling(pixels, tiling->rows)
                                : tiling->groups * blocks_in_group(tiling);
}

/* Tiles of `rows` and `rows - 1` pixels cover most counts exactly, with no thin remainder. */
INLINE Tile tile_at(const TilingShape *tiling, int pixels, int outer, int inner)
{
    int position = tiling->weights_stay ? inner : outer,
        block = tiling->weights_stay ? outer : inner;
    int fewer = tiling->rows - 1, width = tiling->vectors * LANES;
    int full = most(pixels - ceiling(pixels, tiling->rows) * fewer, 0);
    int pixel = position * fewer + least(position, full);
    int group = block / blocks_in_group(tiling), first = block % blocks_in_group(tiling) * width;
    return (Tile){
        .pixel = pixel,
        .pixels = position < full ? tiling->rows : least(fewer, pixels - pixel),
        .block = block,
        .group = group,
        .channel = group * tiling->filters + first,
        .channels = tiling->filters % width ? least(width, tiling->filters - first) : width,
    };
}

/* The panels that a tile reads. */
typedef struct {
    int vectors; /* in each */
    int last;    /* counted from the tile's first; any after it repeat it */
    size_t size; /* weights from one to the next */
} Panels;

INLINE Panels one_panel(int vectors)
{
    return (Panels){vectors, 0, 0};
}

INLINE int panels_in_group(const TilingShape *tiling)
{
    return ceiling(tiling->filters, tiling->panel * LANES);
}

/* How many panels the last block of a group lacks. */
INLINE int missing_panels(const TilingShape *tiling)
{
    return blocks_in_group(tiling) * (tiling->vectors / tiling->panel) - panels_in_group(tiling);
}

INLINE size_t first_panel(const TilingShape *tiling, Tile tile)
{
    return (size_t)tile.block * (tiling->vectors / tiling->panel) -
           (size_t)tile.group * missing_panels(tiling);
}

INLINE Panels tile_panels(const TilingShape *tiling, Tile tile, size_t size)
{
    int missing = tile.channels < tiling->vectors * LANES ? missing_panels(tiling) : 0;
    return (Panels){tiling->panel, tiling->vectors / tiling->panel - 1 - missing, size};
}

/* Where a step of the tile finds vector `v` of its weights, each of which has `each`. */
INLINE size_t vector_start(Panels panels, int v, size_t each)
{
    size_t panel = v < panels.vectors ? 0 : least(v / panels.vectors, panels.last);
    return panel * panels.size + v % panels.vectors * each;
}

/* Where the window of a band's pixel starts, in rows of `pitch` elements. */
INLINE size_t window_start(const ImageShape *image, size_t pitch, unsigned pixel)
{
    unsigned width = (unsigned)image->x.out;
    return pixel / width * (image->y.stride * pitch) +
           pixel % width * ((size_t)image->x.stride * image->channels);
}

/* The same for one of a tile's pixels. In a wide image that takes no further division. */
INLINE size_t tile_window_start(const ImageShape *image, size_t pitch, Tile tile, int row)
{
    unsigned width = (unsigned)image->x.out, column = (unsigned)tile.pixel % width + (unsigned)row;
    size_t step = (size_t)image->x.stride * image->channels,
           gap = image->y.stride * pitch - width * step;
    size_t wrapped = width < MAX_TILE_ROWS ? column / width * gap : column < width ? 0 : gap;
    return window_start(image, pitch, (unsigned)tile.pixel) + row * step + wrapped;
}

/* The taps along a row of the window are one run of memory, unless something lies between them. */
INLINE int run_taps(const ImageShape *image, const TilingShape *tiling)
{
    return image->x.dilation == 1 && tiling->groups == 1 ? image->x.taps : 1;
}

INLINE size_t run_start(const ImageShape *image, size_t pitch, int tap_y, int tap_x)
{
    return tap_y * (image->y.dilation * pitch) +
           tap_x * ((size_t)image->x.dilation * image->channels);
}

/* Large weights come from memory. Each of a block's tiles fetches its share of the next block, a
 * little on every step, so that the first tile of that block does not wait for all of it. */
typedef struct {
    uintptr_t address;
    size_t step;
} Prefetch;

INLINE Prefetch prefetch_share(const void *next_block, size_t step_bytes, size_t steps, int tile,
                               int tiles)
{
    size_t step = (unsigned)ceiling((int)step_bytes, tiles);
    return (Prefetch){(uintptr_t)next_block + tile * step * steps, step};
}

INLINE void prefetch_step(Prefetch *prefetch)
{
    prefetch_at(prefetch->address);
    prefetch->address += prefetch->step;
}
