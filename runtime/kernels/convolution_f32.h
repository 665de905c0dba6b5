/* Float convolution, and the product with a constant matrix, which is a 1x1 one. */
#pragma once

#include "kernels/stage.h"
#include "kernels/tile_f32.h"
#include "shapes/convolution_f32.h"

typedef struct {
    const float *input, *weights, *bias, *residual;
    float *output;
    size_t first_pixel;
    int pixels;
    const void *upcoming; /* the source of the next block, if `weights` has only the present one */
    int upcoming_bytes;   /* for each step of depth, or 0 */
} BandF32;

/* Asks for the lines of a tile in a tensor whose pixels lie `stride` apart. */
INLINE void prefetch_tile(const TilingShape *tiling, const float *tensor, size_t stride,
                          size_t pixel, int channel)
{
    enum { LINE = 16 };
    UNROLLED (row, tiling->rows)
        UNROLLED (line, ceiling(tiling->vectors * LANES, LINE))
            prefetch_at((uintptr_t)tensor +
                        ((pixel + row) * stride + channel + (size_t)line * LINE) * sizeof(float));
}

/* A deep tile has time to fetch its own lines. A shallow one fetches for the tile after the next.
 */
INLINE void prefetch_output(const ConvolutionF32 *shape, const BandF32 *band, Tile tile)
{
    const TilingShape *tiling = &shape->tiling;
    size_t pixel = band->first_pixel + tile.pixel + (tiling->weights_stay ? 0 : 2 * tiling->rows);
    prefetch_tile(tiling, band->output, (size_t)shape->finish.stride, pixel, tile.channel);
    if (shape->finish.has_residual && band->residual != band->output)
        prefetch_tile(tiling, band->residual, (size_t)shape->finish.channels, pixel, tile.channel);
}

INLINE void convolve_tile_f32(const ConvolutionF32 *shape, const BandF32 *band, Tile tile,
                              int position, int rows, int count)
{
    const ImageShape *image = &shape->image;
    int vectors = shape->tiling.vectors, width = vectors * LANES;
    int depth = image->channels / shape->tiling.groups, run = run_taps(image, &shape->tiling);
    size_t pitch = shape->is_staged ? staged_row_size(image) : row_size(image);
    size_t steps = (size_t)image->y.taps * image->x.taps * depth;
    size_t panel_width = (size_t)shape->tiling.panel * LANES;
    size_t starts[MAX_TILE_VECTORS];
    Panels panels = tile_panels(&shape->tiling, tile, steps * panel_width, LANES, starts);
    const float *weights = band->weights + panels.first;
    const float *next = weights + steps * next_block_vectors(&shape->tiling) * LANES;
    int tiles = ceiling(band->pixels, shape->tiling.rows);
    Prefetch prefetch =
        band->upcoming_bytes
            ? prefetch_share(band->upcoming, (size_t)band->upcoming_bytes, steps, position, tiles)
            : prefetch_share(next, width * sizeof(float), steps, position, tiles);

    if (shape->prefetches_output)
        prefetch_output(shape, band, tile);
    const float *bias = band->bias + (size_t)tile.block * width;
    OPAQUE(bias);
    int is_long = steps > SHORT_PRODUCT;
    VecF32 room[MAX_TILE][SUM_LEVELS];
    LongSum sum = long_sum_begin(room, is_long ? rows * vectors : 0, PRODUCT_BLOCK);
    vacate_registers();
    VecF32 sums[MAX_TILE];
    const float *inputs[MAX_TILE_ROWS];
    const float *first =
        band->input + (size_t)tile.group * depth + window_start(image, pitch, (unsigned)tile.pixel);
    UNROLLED (row, rows) {
        inputs[row] = first + tile_window_distance(image, pitch, tile, least(row, count - 1));
        if (image->x.out > 1)
            OPAQUE(inputs[row]);
        UNROLLED (v, vectors)
            sums[row * vectors + v] = f32_load(bias + (size_t)v * LANES, LANES);
    }
    ROLLED
    for (int y = 0; y < image->y.taps; y++)
        ROLLED
    for (int x = 0; x < image->x.taps; x += run, weights += (size_t)run * depth * panel_width)
        if (is_long)
            accumulate_long_f32(&sum, sums, rows, vectors, inputs, run_start(image, pitch, y, x),
                                weights, panels, run * depth, shape->prefetches ? &prefetch : NULL);
        else
            accumulate_f32(sums, rows, vectors, inputs, run_start(image, pitch, y, x), weights,
                           panels, run * depth, shape->prefetches ? &prefetch : NULL);
    if (is_long)
        long_sum_end(&sum, sums);
    finish_tile_f32(&shape->finish, &shape->tiling, sums, rows, count, tile, band->residual,
                    band->output, band->first_pixel);
}

INLINE void convolve_any_tile_f32(const ConvolutionF32 *shape, const BandF32 *band, Tile tile,
                                  int position)
{
    const TilingShape *tiling = &shape->tiling;
    if (is_full_height(tiling, tile))
        convolve_tile_f32(shape, band, tile, position, tiling->rows, tiling->rows);
    else
        convolve_tile_f32(shape, band, tile, position, tiling->rows - 1, tile.pixels);
}

/* The input of `count` rows of one image, staged in `scratch` if it needs padding. */
INLINE const float *band_input_f32(const ConvolutionF32 *shape, const float *input, void *scratch,
                                   int row, int count)
{
    static const Elements floats = {0, 0, 0};
    const ImageShape *image = &shape->image;
    if (!shape->is_staged)
        return input + image_start(image, row) +
               source_of(&image->y, row % image->y.out, 0) * row_size(image);
    stage(image, &floats, scratch, input, row, count);
    return (const float *)scratch;
}

INLINE void convolution_f32(const ConvolutionF32 *shape, const float *input, const float *weights,
                            const float *bias, const float *residual, float *output, void *scratch,
                            int first, int last)
{
    const ImageShape *image = &shape->image;
    const TilingShape *tiling = &shape->tiling;
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        BandF32 band = {band_input_f32(shape, input, scratch, row, count),
                        weights,
                        bias,
                        residual,
                        output,
                        (size_t)row * image->x.out,
                        count * image->x.out,
                        NULL,
                        0};
        int trips = outer_trips(tiling, band.pixels), end = end_block(tiling, trips);
        for (int outer = first_block(tiling, trips); outer < end; outer++)
            for (int inner = 0; inner < inner_trips(tiling, band.pixels); inner++)
                convolve_any_tile_f32(shape, &band, tile_at(tiling, band.pixels, outer, inner),
                                      inner);
    }
}
