/* The inner loop of every float matrix product. */
#pragma once

#include "kernels/finish_f32.h"
#include "kernels/long_sum.h"
#include "kernels/tile.h"
#include "simd/products.h"

/* sums[rows][vectors] += inputs[rows][at + depth] * weights[depth][vectors * LANES] */
INLINE void accumulate_f32(VecF32 *sums, int rows, int vectors, const float *const *inputs,
                           size_t at, const float *weights, Panels panels, int depth,
                           Prefetch *prefetch)
{
    UNROLL_TWICE
    for (int step = 0; step < depth; step++, at++, weights += (size_t)panels.vectors * LANES) {
        OPAQUE(at);
        BASE_ADDRESS(weights);
        if (prefetch)
            prefetch_step(prefetch);
        VecF32 column[MAX_TILE_VECTORS];
        UNROLLED (v, vectors)
            column[v] = f32_load(weights + vector_start(panels, v, LANES), LANES);
        f32_tile_step(sums, rows, vectors, inputs, at, column);
    }
}

/* The same, as a part of a long sum. */
INLINE void accumulate_long_f32(LongSum *sum, VecF32 *sums, int rows, int vectors,
                                const float *const *inputs, size_t at, const float *weights,
                                Panels panels, int depth, Prefetch *prefetch)
{
    ROLLED
    for (int done = 0, count; done < depth; done += count) {
        count = depth % PRODUCT_BLOCK ? least(depth - done, PRODUCT_BLOCK) : PRODUCT_BLOCK;
        accumulate_f32(sums, rows, vectors, inputs, at + done,
                       weights + (size_t)done * panels.vectors * LANES, panels, count, prefetch);
        long_sum_step(sum, sums, count);
    }
}

/* The same from zero, for `count` rows that lie `stride` apart. Spare rows repeat the last. */
INLINE void multiply_f32(VecF32 *sums, int rows, int count, int vectors, const float *input,
                         size_t stride, const float *weights, Panels panels, int depth,
                         Prefetch *prefetch)
{
    vacate_registers();
    const float *inputs[MAX_TILE_ROWS];
    UNROLLED (row, rows) {
        inputs[row] = input + least(row, count - 1) * stride;
        UNROLLED (v, vectors)
            sums[row * vectors + v] = f32_splat(0);
    }
    if (depth <= SHORT_PRODUCT) {
        accumulate_f32(sums, rows, vectors, inputs, 0, weights, panels, depth, prefetch);
        return;
    }
    VecF32 room[MAX_TILE][SUM_LEVELS];
    LongSum sum = long_sum_begin(room, rows * vectors, PRODUCT_BLOCK);
    accumulate_long_f32(&sum, sums, rows, vectors, inputs, 0, weights, panels, depth, prefetch);
    long_sum_end(&sum, sums);
}

INLINE void finish_rows_f32(const FinishShape *finish, const VecF32 *sums, int rows, int count,
                            int vectors, const float *residual, float *output, size_t pixel,
                            int channel, int channels)
{
    /* All loads come first, since the residual may be the output, and would wait for each store. */
    VecF32 results[MAX_TILE];
    UNROLLED (row, rows)
        UNROLLED (v, least(vectors, ceiling(channels, LANES)))
            results[row * vectors + v] = before_gate(finish, sums[row * vectors + v], residual,
                                                     pixel + least(row, count - 1),
                                                     channel + v * LANES, channels - v * LANES);
    UNROLLED (row, rows)
        UNROLLED (v, least(vectors, ceiling(channels, LANES)))
            if (row < count)
                f32_store(output + (pixel + row) * finish->stride + channel + (size_t)v * LANES,
                          results[row * vectors + v], channels - v * LANES);
    finish_gates_f32(finish, output, pixel, count, channel, channels);
}

/* The last block of a group may be narrower. Either width is a constant. */
INLINE void finish_tile_f32(const FinishShape *finish, const TilingShape *tiling,
                            const VecF32 *sums, int rows, int count, Tile tile,
                            const float *residual, float *output, size_t first_pixel)
{
    int vectors = tiling->vectors, width = vectors * LANES;
    size_t pixel = first_pixel + tile.pixel;
    if (tiling->filters >= width && tile.channels == width)
        finish_rows_f32(finish, sums, rows, count, vectors, residual, output, pixel, tile.channel,
                        width);
    else
        finish_rows_f32(finish, sums, rows, count, vectors, residual, output, pixel, tile.channel,
                        tiling->filters % width);
}
