/* A product with codes, for a model that allows its input to be rounded to int8 block by block. The
 * sum of each span is then an exact integer. */
#pragma once

#include "kernels/block_weights.h"

INLINE size_t span_bytes(const BlockProduct *shape)
{
    return sizeof(SpanHead) + (size_t)shape->span;
}

INLINE int spans_in_row(const BlockProduct *shape)
{
    return ceiling(shape->depth, shape->span);
}

/* Zeros past the end of the row. */
INLINE VecF32 row_vector(const BlockProduct *shape, const float *row, int at)
{
    if (shape->depth % shape->block == 0)
        return f32_load(row + at, LANES);
    return at < shape->depth ? f32_load(row + at, shape->depth - at) : f32_splat(0);
}

/* Not finite if any value is not, so that the results are not either. */
INLINE float largest_in_block(const BlockProduct *shape, const float *row, int start)
{
    VecI32 sizes = {0};
    for (int at = start; at < start + shape->block; at += LANES)
        sizes = i32_maximum(sizes, (VecI32)row_vector(shape, row, at) & INT32_MAX);
    int32_t bits = 0;
    UNROLLED (lane, LANES)
        bits = most(bits, sizes[lane]);
    float largest;
    memcpy(&largest, &bits, sizeof largest);
    return largest;
}

/* What the dot products take off each code. */
INLINE float dot_zero(const BlockProduct *shape)
{
    return shape->bits == 8 ? (float)BYTE_DOT_ZERO : 0;
}

INLINE void round_span(const BlockProduct *shape, const float *row, int start, float largest,
                       uint8_t *to)
{
    const float inverse = largest > 1e-36F ? INT8_MAX / largest : 0;
    VecF32 total = f32_splat(0);
    for (int at = 0; at < shape->span; at += 4 * LANES) {
        VecI32 four[4];
        UNROLLED (v, 4) {
            int is_inside = at + v * LANES < shape->span;
            four[v] = i32_round(is_inside ? row_vector(shape, row, start + at + v * LANES) * inverse
                                          : f32_splat(0));
            total += f32_from_i32(four[v]);
        }
        VecI8 bytes = i8_narrow(four, 0);
        memcpy(to + sizeof(SpanHead) + at, &bytes, (size_t)least(shape->span, 4 * LANES));
    }
    SpanHead head = {largest / INT8_MAX, f32_sum_lanes(total)};
    head.total *= shape->zeros_as ? 1 : dot_zero(shape) - shape->zero;
    memcpy(to, &head, sizeof head);
}

INLINE void round_row(const BlockProduct *shape, const float *row, uint8_t *to)
{
    for (int start = 0; start < shape->depth; start += shape->block) {
        float largest = largest_in_block(shape, row, start);
        for (int at = start; at < least(start + shape->block, shape->depth);
             at += shape->span, to += span_bytes(shape))
            round_span(shape, row, at, largest, to);
    }
}

/* Adds one word of each filter to sums[row * vectors + vector]. */
INLINE void add_word_i8(const BlockProduct *shape, const BlockOperands *with, const uint8_t *inputs,
                        int rows, int vectors, int word, int filter, VecI32 *sums)
{
    const uint32_t mask = ((1U << shape->bits) - 1) * 0x01010101;
    VecU32 words[GROUP_VECTORS];
    UNROLLED (v, vectors)
        words[v] = block_words(shape, with, word, filter, v);
    UNROLLED (plane, 8 / shape->bits)
        UNROLLED (r, rows) {
            int32_t four;
            memcpy(&four,
                   inputs + r * span_bytes(shape) * spans_in_row(shape) +
                       (size_t)plane * WORD_BYTES,
                   sizeof four);
            VecI32 x = (VecI32){0} + four;
            UNROLLED (v, vectors) {
                VecI32 codes = (VecI32)(words[v] >> plane * shape->bits & mask);
                VecI32 *sum = &sums[r * vectors + v];
                *sum = shape->bits == 8 ? byte_dot(*sum, codes, x) : code_dot(*sum, codes, x);
            }
        }
}

INLINE void scale_span(const BlockProduct *shape, const BlockOperands *with, const uint8_t *rounded,
                       int rows, int vectors, int block, int filter, const VecI32 *sums,
                       VecF32 *totals)
{
    UNROLLED (v, vectors) {
        VecF32 scales = block_scales(shape, with, block, filter, v);
        VecF32 raised = dot_zero(shape) - block_zeros(shape, with, block, filter, v);
        UNROLLED (r, rows) {
            SpanHead head;
            memcpy(&head, rounded + r * span_bytes(shape) * spans_in_row(shape), sizeof head);
            VecI32 sum = sums[r * vectors + v];
            VecF32 steps = f32_from_i32(shape->bits == 8 ? sum : code_dot_total(sum));
            if (shape->zeros_as)
                steps = f32_fma(raised, f32_splat(head.total), steps);
            else if (shape->zero != dot_zero(shape))
                steps += head.total;
            totals[r * vectors + v] = f32_fma(steps, scales * head.step, totals[r * vectors + v]);
        }
    }
}

INLINE void rounded_tile(const BlockProduct *shape, const BlockOperands *with,
                         const uint8_t *rounded, int rows, int vectors, int row, int filter)
{
    const int in_word = codes_in_word(shape), words = shape->span / in_word;
    VecF32 totals[ROUNDED_TILE_ROWS * GROUP_VECTORS];
    UNROLLED (i, rows * vectors)
        totals[i] = f32_splat(0);
    for (int span = 0; span < spans_in_row(shape); span++, rounded += span_bytes(shape)) {
        VecI32 sums[ROUNDED_TILE_ROWS * GROUP_VECTORS];
        UNROLLED (i, rows * vectors)
            sums[i] = (VecI32){0};
        ROLLED
        for (int word = 0; word < words; word++)
            add_word_i8(shape, with, rounded + sizeof(SpanHead) + (size_t)word * in_word, rows,
                        vectors, span * words + word, filter, sums);
        scale_span(shape, with, rounded, rows, vectors, span / (shape->block / shape->span), filter,
                   sums, totals);
    }
    UNROLLED (r, rows)
        UNROLLED (v, vectors)
            block_finish(shape, with, totals[r * vectors + v], row + r, filter + v * LANES);
}

/* Computes groups `first` to `last` of the filters, for every row. */
INLINE void block_product_i8(const BlockProduct *shape, const float *input, const void *codes,
                             const void *scales, const void *zeros, const float *factors,
                             const float *bias, const float *residual, float *output, void *scratch,
                             int first, int last)
{
    const BlockOperands with = {codes, scales, zeros, factors, bias, residual, output};
    const size_t row_bytes = span_bytes(shape) * spans_in_row(shape);
    uint8_t *rounded = (uint8_t *)scratch;
    for (int top = 0; top < shape->rows; top += shape->band) {
        int rows = least(shape->band, shape->rows - top);
        int tiled = shape->band < ROUNDED_TILE_ROWS ? 0 : rows - rows % ROUNDED_TILE_ROWS;
        for (int row = 0; row < rows; row++)
            round_row(shape, input + (size_t)(top + row) * shape->depth, rounded + row * row_bytes);
        for (int group = first * GROUP_FILTERS; group < last * GROUP_FILTERS;
             group += GROUP_FILTERS) {
            for (int filter = group; filter < group + GROUP_FILTERS; filter += TILE_VECTORS * LANES)
                for (int row = 0; row < tiled; row += ROUNDED_TILE_ROWS)
                    rounded_tile(shape, &with, rounded + row * row_bytes, ROUNDED_TILE_ROWS,
                                 TILE_VECTORS, top + row, filter);
            for (int row = tiled; row < rows; row++)
                rounded_tile(shape, &with, rounded + row * row_bytes, 1, GROUP_VECTORS, top + row,
                             group);
        }
    }
}
