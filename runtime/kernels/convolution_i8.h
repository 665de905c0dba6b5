/* 8-bit convolution and matrix product. The input's zero point is folded into the bias. Each run of
 * the window is rounded up to whole dot products with weights of 0, for which scratch has room. */
#pragma once

#include "kernels/byte_steps.h"
#include "kernels/requantize.h"
#include "kernels/stage.h"
#include "kernels/tile.h"
#include "shapes/convolution_i8.h"
#include "simd/products.h"

typedef struct {
    const uint8_t *input;
    const int8_t *weights;
    const int32_t *excess, *bias, *scales;
    void *output;
    size_t first_pixel;
    int tiles; /* that each block meets */
} BandI8;

/* The sums must have been through turn_tile. */
INLINE void accumulate_i8(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                          size_t at, const int8_t *weights, Panels panels, int depth, int pairs_fit,
                          Prefetch *prefetch)
{
    const size_t each = (size_t)LANES * TILE_DEPTH;
    ROLLED
    for (int step = 0; step < depth; step += TILE_DEPTH, at += TILE_DEPTH) {
        OPAQUE(at);
        BASE_ADDRESS(weights);
        if (prefetch)
            prefetch_step(prefetch);
        const int8_t *column[MAX_TILE_VECTORS];
        UNROLLED (v, vectors)
            column[v] = weights + vector_start(panels, v, each);
        weights += panels.vectors * each;
        dot_tile_step(sums, rows, vectors, inputs, at, column, pairs_fit);
    }
}

/* The last block of a group may be narrower. Either width is a constant. */
INLINE void finish_tile_i8(const ConvolutionI8 *shape, const BandI8 *band, const VecI32 *sums,
                           Tile tile, int rows, int count)
{
    const RequantizeShape *requantize = &shape->requantize;
    int vectors = shape->tiling.vectors, width = vectors * LANES;
    size_t lane = (size_t)tile.block * width;
    size_t at = (band->first_pixel + tile.pixel) * requantize->stride + tile.channel;
    if (shape->tiling.filters >= width && tile.channels == width)
        requantize_sums(requantize, (Sums){sums, rows, count, vectors, width}, band->scales, lane,
                        band->output, at);
    else
        requantize_sums(requantize,
                        (Sums){sums, rows, count, vectors, shape->tiling.filters % width},
                        band->scales, lane, band->output, at);
}

INLINE void multiply_tile_i8(const ConvolutionI8 *shape, const BandI8 *band, VecI32 *sums,
                             Tile tile, int position, int rows, int count)
{
    const ImageShape *image = &shape->image;
    int vectors = shape->tiling.vectors, run = run_taps(image, &shape->tiling);
    int channels = image->channels / shape->tiling.groups;
    int step = shape->quads ? shape->quads * QUAD : (int)TILE_DEPTH;
    int depth = ceiling(run * channels, step) * step;
    size_t input_bytes = shape->quads ? 1 : sizeof(DotInput);
    size_t each = (size_t)LANES * (shape->quads ? (int)QUAD : (int)TILE_DEPTH);
    size_t pitch = staged_row_size(image),
           run_weights = (size_t)depth * shape->tiling.panel * LANES;
    size_t panel_size = run_weights * shape->terms * image->y.taps * (image->x.taps / run);
    size_t starts[MAX_TILE_VECTORS];
    Panels panels = tile_panels(&shape->tiling, tile, panel_size, each, starts);
    const int8_t *weights = band->weights + panels.first;
    size_t steps = panel_size / (shape->tiling.panel * each);
    Prefetch prefetch = prefetch_share(weights + steps * next_block_vectors(&shape->tiling) * each,
                                       vectors * each, steps, position, band->tiles);

    const int32_t *bias = band->bias + (size_t)tile.block * vectors * LANES;
    OPAQUE(bias);
    vacate_registers();
    const uint8_t *inputs[MAX_TILE_ROWS];
    const uint8_t *first =
        band->input + input_bytes * ((size_t)tile.group * channels +
                                     window_start(image, pitch, (unsigned)tile.pixel));
    UNROLLED (row, rows) {
        inputs[row] =
            first + input_bytes * tile_window_distance(image, pitch, tile, least(row, count - 1));
        if (image->x.out > 1)
            OPAQUE(inputs[row]);
        UNROLLED (v, vectors)
            sums[row * vectors + v] = i32_load(bias + (size_t)v * LANES);
    }
    turn_tile(sums, rows, vectors);
    ROLLED
    for (int y = 0; y < shape->terms * image->y.taps; y++)
        ROLLED
    for (int x = 0; x < image->x.taps; x += run, weights += run_weights) {
        size_t at = run_start(image, pitch, shape->terms > 1 ? y % image->y.taps : y, x);
        if (shape->quads)
            accumulate_bytes(sums, rows, vectors, inputs, at, weights, panels, depth, shape->quads);
        else
            accumulate_i8(sums, rows, vectors, inputs, at, weights, panels, depth, shape->pairs_fit,
                          shape->prefetches ? &prefetch : NULL);
    }
    turn_tile(sums, rows, vectors);
    if (shape->has_excess)
        accumulate_excess(shape, sums, rows, tile, inputs, pitch, band->excess);
}

INLINE void convolve_tile_i8(const ConvolutionI8 *shape, const BandI8 *band, Tile tile,
                             int position, int rows, int count)
{
    VecI32 sums[MAX_TILE];
    multiply_tile_i8(shape, band, sums, tile, position, rows, count);
    finish_tile_i8(shape, band, sums, tile, rows, count);
}

/* For `count` rows of one image. */
INLINE void begin_band_i8(const ConvolutionI8 *shape, BandI8 *band, const void *input,
                          void *scratch, int row, int count)
{
    const ImageShape *image = &shape->image;
    if (shape->reads_in_place) {
        band->input = (const uint8_t *)input + row * row_size(image);
    } else {
        stage(image, &shape->input, scratch, input, row, count);
        band->input = (const uint8_t *)scratch;
    }
    band->first_pixel = (size_t)row * image->x.out;
    band->tiles = ceiling(count * image->x.out, shape->tiling.rows);
}

INLINE void convolution_i8(const ConvolutionI8 *shape, const void *input, const int8_t *weights,
                           const int32_t *excess, const int32_t *bias, const int32_t *scales,
                           void *output, void *scratch, int first, int last)
{
    const ImageShape *image = &shape->image;
    const TilingShape *tiling = &shape->tiling;
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        int pixels = count * image->x.out;
        BandI8 band = {NULL, weights, excess, bias, scales, output, 0, 0};
        begin_band_i8(shape, &band, input, scratch, row, count);
        int trips = outer_trips(tiling, pixels), end = end_block(tiling, trips);
        for (int outer = first_block(tiling, trips); outer < end; outer++)
            for (int inner = 0; inner < inner_trips(tiling, pixels); inner++) {
                Tile tile = tile_at(tiling, pixels, outer, inner);
                if (is_full_height(tiling, tile))
                    convolve_tile_i8(shape, &band, tile, inner, tiling->rows, tiling->rows);
                else
                    convolve_tile_i8(shape, &band, tile, inner, tiling->rows - 1, tile.pixels);
            }
    }
}
