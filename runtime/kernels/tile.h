/* A matrix product is covered by tiles of `rows` pixels by `vectors` vectors of output channels,
 * each of which stays in registers. The channels of one tile are a block.
 *
 * Weights are packed in panels of `panel` vectors of channels, in the order that a tile reads them.
 * A tall tile is one panel wide. A tile of few rows may have any width, and so take several panels
 * or start inside one. So one copy of a matrix serves any number of rows. */
#pragma once

#include "kernels/image.h"
#include "shapes/parts.h"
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

/* Of `count` blocks, the first that a call takes, and the one after its last. */
INLINE int first_block(const TilingShape *tiling, int count)
{
    return tiling->parts ? (int)part_start(count, tiling->part, tiling->parts, tiling->tapers) : 0;
}

INLINE int end_block(const TilingShape *tiling, int count)
{
    return tiling->parts ? (int)part_start(count, tiling->part + 1, tiling->parts, tiling->tapers)
                         : count;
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

INLINE int is_full_height(const TilingShape *tiling, Tile tile)
{
    return tiling->rows == 1 || tiling->is_short || tile.pixels == tiling->rows;
}

/* The panels that a tile reads. */
typedef struct {
    size_t first;         /* where its first vector of weights starts */
    int vectors;          /* in each */
    int last;             /* counted from the tile's first; any after it repeat it */
    size_t size;          /* weights from one to the next */
    const size_t *starts; /* of each vector, from the first, if the tile splits panels; or NULL */
} Panels;

INLINE Panels one_panel(int vectors)
{
    return (Panels){0, vectors, 0, 0, NULL};
}

INLINE int panels_in_group(const TilingShape *tiling)
{
    return ceiling(tiling->filters, tiling->panel * LANES);
}

INLINE int splits_panels(const TilingShape *tiling)
{
    return tiling->vectors % tiling->panel != 0;
}

/* A panel is `size` weights. */
INLINE Panels whole_panels(const TilingShape *tiling, Tile tile, size_t size)
{
    int in_block = tiling->vectors / tiling->panel;
    int missing = blocks_in_group(tiling) * in_block - panels_in_group(tiling); /* from the last */
    size_t first = (size_t)tile.block * in_block - (size_t)tile.group * missing;
    int last = in_block - 1 - (tile.channels < tiling->vectors * LANES ? missing : 0);
    return (Panels){first * size, tiling->panel, last, size, NULL};
}

/* The same where the tile splits them. A vector is `each` weights. */
INLINE Panels split_panels(const TilingShape *tiling, Tile tile, size_t size, size_t each,
                           size_t *starts)
{
    unsigned panel = (unsigned)tiling->panel;
    unsigned before =
        (unsigned)(tile.block - tile.group * blocks_in_group(tiling)) * tiling->vectors;
    size_t gap = size - panel * each;
    int in_pairs = panel % 2 == 0 && tiling->vectors % 2 == 0; /* which share an address */
    UNROLLED (v, tiling->vectors) {
        /* Vectors past the last filter read the first again. */
        size_t start =
            v * LANES < tile.channels ? v * each + (before % panel + v) / panel * gap : 0;
        if (in_pairs && v % 2)
            start = starts[v - 1] + each;
        else if (v > 0)
            OPAQUE(start);
        starts[v] = v > 0 ? start : 0;
    }
    size_t first = (size_t)tile.group * panels_in_group(tiling) + before / panel;
    return (Panels){first * size + before % panel * each, tiling->panel, 0, size, starts};
}

/* `starts` is room for MAX_TILE_VECTORS. */
INLINE Panels tile_panels(const TilingShape *tiling, Tile tile, size_t size, size_t each,
                          size_t *starts)
{
    return splits_panels(tiling) ? split_panels(tiling, tile, size, each, starts)
                                 : whole_panels(tiling, tile, size);
}

/* Where a step of the tile finds vector `v` of its weights, each of which has `each`. */
INLINE size_t vector_start(Panels panels, int v, size_t each)
{
    if (panels.starts)
        return panels.starts[v];
    size_t panel = v < panels.vectors ? 0 : least(v / panels.vectors, panels.last);
    return panel * panels.size + v % panels.vectors * each;
}

/* The weights that the next block is the first to read, in vectors from the tile's own first. Where
 * panels are split, that is about right on average. */
INLINE size_t next_block_vectors(const TilingShape *tiling)
{
    return (size_t)tiling->vectors + (splits_panels(tiling) ? tiling->panel - 1 : 0);
}

/* Where the window of a band's pixel starts, in rows of `pitch` elements. */
INLINE size_t window_start(const ImageShape *image, size_t pitch, unsigned pixel)
{
    unsigned width = (unsigned)image->x.out;
    return pixel / width * (image->y.stride * pitch) +
           pixel % width * ((size_t)image->x.stride * image->channels);
}

/* From there to that of one of a tile's pixels. In a wide image that takes no further division. */
INLINE size_t tile_window_distance(const ImageShape *image, size_t pitch, Tile tile, int row)
{
    unsigned width = (unsigned)image->x.out, column = (unsigned)tile.pixel % width + (unsigned)row;
    size_t step = (size_t)image->x.stride * image->channels,
           gap = image->y.stride * pitch - width * step;
    size_t wrapped = width < MAX_TILE_ROWS ? column / width * gap : column < width ? 0 : gap;
    return row * step + wrapped;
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
    if (LANES >= 16) /* a share of such wide steps may be two cache lines */
        prefetch_at(prefetch->address + prefetch->step / 2);
    prefetch->address += prefetch->step;
}
