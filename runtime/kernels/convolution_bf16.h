/* convolution_f32 for --precision bf16, on vectors that multiply pairs of bfloat16 values. */
#pragma once

#include "kernels/finish_bf16.h"

/* sums[rows][vectors] += inputs[rows][words] * weights[words][vectors * LANES] */
INLINE void accumulate_bf16(VecF32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                            const float *weights, Panels panels, int words, Prefetch *prefetch)
{
    size_t at = 0;
    ROLLED
    for (int word = 0; word < words; word++, at += sizeof(uint32_t)) {
        OPAQUE(at);
        if (prefetch)
            prefetch_step(prefetch);
        VecU32 column[MAX_TILE_VECTORS];
        UNROLLED (v, vectors)
            column[v] = (VecU32)f32_load(weights + vector_start(panels, v, LANES), LANES);
        weights += (size_t)panels.vectors * LANES;
        UNROLLED (row, rows) {
            VecU32 x = (VecU32)dot_broadcast((const DotInput *)(inputs[row] + at));
            UNROLLED (v, vectors)
                sums[row * vectors + v] = bf16_dot(sums[row * vectors + v], x, column[v]);
        }
    }
}

/* Of `rows`, which is a constant, `count` are real. */
INLINE void convolve_tile_bf16(const ProductBf16 *shape, const WindowsBf16 *work, Tile tile,
                               int position, int rows, int count)
{
    const TilingShape *tiling = &shape->product.tiling;
    int vectors = tiling->vectors;
    size_t words = (size_t)shape->windows.words, starts[MAX_TILE_VECTORS];
    Panels panels = tile_panels(tiling, tile, words * tiling->panel * LANES, LANES, starts);
    const float *weights = (const float *)work->weights + panels.first;
    Prefetch prefetch = prefetch_share(weights + words * next_block_vectors(tiling) * LANES,
                                       (size_t)vectors * LINE_BYTES, words, position,
                                       ceiling(work->pixels, tiling->rows));
    if (shape->product.prefetches_output) {
        BandF32 band = {0};
        band.output = work->output;
        band.first_pixel = output_pixel(work, 0);
        prefetch_output(&shape->product, &band, tile);
    }
    vacate_registers();
    VecF32 sums[MAX_TILE];
    const uint8_t *inputs[MAX_TILE_ROWS];
    const uint8_t *first = work->rows + (size_t)tile.pixel * shape->windows.pitch;
    OPAQUE(first);
    UNROLLED (row, rows) {
        inputs[row] = first + (size_t)least(row, count - 1) * shape->windows.pitch;
        UNROLLED (v, vectors)
            sums[row * vectors + v] = f32_splat(0);
    }
    accumulate_bf16(sums, rows, vectors, inputs, weights, panels, (int)words,
                    shape->product.prefetches ? &prefetch : NULL);
    tile.pixels = count;
    finish_bf16(shape, work, sums, rows, vectors, tile);
}

/* Where calls differ in their rows, one or two get a tile of their own. */
INLINE void convolve_windows_bf16(const ProductBf16 *shape, const WindowsBf16 *work)
{
    const TilingShape *tiling = &shape->product.tiling;
    int trips = outer_trips(tiling, work->pixels), end = end_block(tiling, trips);
    for (int outer = first_block(tiling, trips); outer < end; outer++)
        for (int inner = 0; inner < inner_trips(tiling, work->pixels); inner++) {
            Tile tile = tile_at(tiling, work->pixels, outer, inner);
            if (tiling->rows == 1 || tile.pixels == tiling->rows)
                convolve_tile_bf16(shape, work, tile, inner, tiling->rows, tiling->rows);
            else if (tiling->short_vectors[1] && tile.pixels <= 2)
                convolve_tile_bf16(shape, work, tile, inner, 2, tile.pixels);
            else
                convolve_tile_bf16(shape, work, tile, inner, tiling->rows - 1, tile.pixels);
        }
}

INLINE void convolution_bf16(const ProductBf16 *shape, const float *input, const void *weights,
                             const float *bias, const float *residual, float *output, void *scratch,
                             int first, int last)
{
    const ImageShape *image = &shape->product.image;
    WindowsBf16 work = {NULL, weights, bias, residual, output, 0, 0, 0, (uint8_t *)scratch, 0};
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        begin_band_bf16(shape, &work, input, row, count);
        while (split_next_windows(shape, &work, count * image->x.out, shape->product.tiling.rows))
            convolve_windows_bf16(shape, &work);
    }
}
