/* A float product with compressed weights. One row widens them in registers as they stream past.
 * Many rows share a strip that is widened once, into scratch. */
#pragma once

#include "kernels/block_weights.h"

/* Codes take so long to widen that more streams would gain nothing. */
INLINE int row_vectors(const BlockProduct *shape)
{
    return stream_count(shape, shape->bits == 16 ? STREAM_VECTORS : GROUP_VECTORS) * PANEL_VECTORS;
}

INLINE void add_word_f32(const BlockProduct *shape, const BlockOperands *with, const float *input,
                         int word, int count, PanelSet set, const VecF32 *zeros, VecF32 *sums)
{
    VecU32 words[STREAM_VECTORS];
    UNROLLED (v, row_vectors(shape))
        words[v] = block_words(shape, with, word, set, v);
    UNROLLED (code, count) {
        VecF32 x = f32_splat(input[word * codes_in_word(shape) + code]);
        UNROLLED (v, row_vectors(shape))
            sums[v] = f32_fma(x, block_steps(shape, words[v], code, zeros[v]), sums[v]);
    }
}

INLINE void block_row_f32(const BlockProduct *shape, const BlockOperands *with, const float *input,
                          int row, PanelSet set)
{
    const int in_word = codes_in_word(shape), rest = shape->depth % in_word;
    VecF32 totals[STREAM_VECTORS], sums[STREAM_VECTORS], zeros[STREAM_VECTORS];
    UNROLLED (v, row_vectors(shape))
        totals[v] = f32_splat(0);
    for (int start = 0; start < shape->depth; start += shape->span) {
        int end = least(start + shape->span, shape->depth), block = start / shape->block;
        UNROLLED (v, row_vectors(shape)) {
            sums[v] = f32_splat(0);
            zeros[v] = block_zeros(shape, with, block, set, v);
        }
        ROLLED
        for (int word = start / in_word, last = end / in_word; word < last; word++)
            add_word_f32(shape, with, input, word, in_word, set, zeros, sums);
        if (rest && end == shape->depth)
            add_word_f32(shape, with, input, shape->depth / in_word, rest, set, zeros, sums);
        UNROLLED (v, row_vectors(shape))
            totals[v] = f32_fma(sums[v], block_scales(shape, with, block, set, v), totals[v]);
    }
    UNROLLED (v, row_vectors(shape))
        block_finish(shape, with, totals[v], row, set, v);
}

/* Fills [depth][TILE_VECTORS] with the weights from `start` to `end`, in whole words. */
INLINE void widen_strip(const BlockProduct *shape, const BlockOperands *with, int start, int end,
                        PanelSet set, float *strip)
{
    const int in_word = codes_in_word(shape);
    ROLLED
    for (int at = start; at < end; at += in_word, strip += (size_t)in_word * TILE_VECTORS * LANES)
        UNROLLED (v, TILE_VECTORS) {
            VecU32 words = block_words(shape, with, at / in_word, set, v);
            VecF32 zeros = block_zeros(shape, with, at / shape->block, set, v);
            VecF32 scales = block_scales(shape, with, at / shape->block, set, v);
            UNROLLED (code, in_word)
                f32_store(strip + (size_t)(code * TILE_VECTORS + v) * LANES,
                          block_steps(shape, words, code, zeros) * scales, LANES);
        }
}

/* Adds to `totals`, or starts them. A tile of too few rows repeats the last. */
INLINE void widened_tile(const BlockProduct *shape, const float *input, int rows,
                         const float *strip, int depth, int starts, float *totals)
{
    const float *inputs[ROWS_IN_REGISTERS];
    VecF32 sums[ROWS_IN_REGISTERS * TILE_VECTORS];
    vacate_registers();
    UNROLLED (r, ROWS_IN_REGISTERS) {
        inputs[r] = input + (size_t)least(r, rows - 1) * shape->depth;
        UNROLLED (v, TILE_VECTORS)
            sums[r * TILE_VECTORS + v] = f32_splat(0);
    }
    UNROLL_TWICE
    for (size_t k = 0; k < (size_t)depth; k++) {
        const float *column = strip + k * TILE_VECTORS * LANES;
        BASE_ADDRESS(column);
        VecF32 weights[TILE_VECTORS];
        UNROLLED (v, TILE_VECTORS)
            weights[v] = f32_load(column + (size_t)v * LANES, LANES);
        f32_tile_step(sums, ROWS_IN_REGISTERS, TILE_VECTORS, inputs, k, weights);
    }
    UNROLLED (i, ROWS_IN_REGISTERS * TILE_VECTORS) {
        float *total = totals + (size_t)i * LANES;
        f32_store(total, starts ? sums[i] : sums[i] + f32_load(total, LANES), LANES);
    }
}

/* `input` starts at row `top`. */
INLINE void widened_band(const BlockProduct *shape, const BlockOperands *with, const float *input,
                         int top, int rows, int filter, float *scratch)
{
    const size_t width = (size_t)TILE_VECTORS * LANES;
    const PanelSet set = panels_from(shape, filter);
    float *strip = scratch, *totals = scratch + shape->strip * width;
    for (int start = 0; start < shape->depth; start += WIDENED_DEPTH) {
        int end = least(start + WIDENED_DEPTH, shape->depth);
        widen_strip(shape, with, start, end, set, strip);
        for (int row = 0; row < rows; row += ROWS_IN_REGISTERS)
            widened_tile(shape, input + (size_t)row * shape->depth + start, rows - row, strip,
                         end - start, start == 0, totals + row * width);
    }
    for (int row = 0; row < rows; row++)
        UNROLLED (v, TILE_VECTORS)
            block_finish(shape, with, f32_load(totals + row * width + (size_t)v * LANES, LANES),
                         top + row, set, v);
}

/* Computes groups `first` to `last` of the filters, for every row. */
INLINE void block_product_f32(const BlockProduct *shape, const float *input, const void *codes,
                              const void *scales, const void *zeros, const float *factors,
                              const float *bias, const float *residual, float *output,
                              void *scratch, int first, int last)
{
    const BlockOperands with = {codes, scales, zeros, factors, bias, residual, output};
    const int begin = first * shape->group, end = least(last * shape->group, shape->filters);
    if (!shape->band || shape->rows < LEAST_WIDENED_ROWS) {
        PanelSet set = spread_panels(shape, first, last, row_vectors(shape) / PANEL_VECTORS);
        for (int done = 0; done < set.step; done++, set.first++)
            for (int row = 0; row < shape->rows; row++)
                block_row_f32(shape, &with, input + (size_t)row * shape->depth, row, set);
        return;
    }
    for (int top = 0; top < shape->rows; top += shape->band)
        for (int filter = begin; filter < end; filter += TILE_VECTORS * LANES)
            widened_band(shape, &with, input + (size_t)top * shape->depth, top,
                         least(shape->band, shape->rows - top), filter, (float *)scratch);
}
