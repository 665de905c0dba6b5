/* Rounds a row of floats to int8, block by block, for a product with codes. */
#pragma once

#include "kernels/across_lanes.h"
#include "shapes/block_product.h"

/* Where a dot product of two bytes could saturate, 8-bit codes and their inputs take 16 bits. */
INLINE int has_wide_operands(const BlockProduct *shape)
{
    return shape->bits == 8 && sizeof(DotInput) == 2;
}

INLINE size_t span_bytes(const BlockProduct *shape)
{
    return sizeof(SpanHead) + ((size_t)shape->span << has_wide_operands(shape));
}

INLINE int spans_in_row(const BlockProduct *shape)
{
    return ceiling(shape->depth, shape->span);
}

INLINE size_t rounded_row_bytes(const BlockProduct *shape)
{
    return span_bytes(shape) * (size_t)spans_in_row(shape);
}

/* One copy of the whole would take both floats through an integer register. */
INLINE SpanHead span_head(const uint8_t *span)
{
    float step, total;
    memcpy(&step, span + offsetof(SpanHead, step), sizeof step);
    memcpy(&total, span + offsetof(SpanHead, total), sizeof total);
    return (SpanHead){step, total};
}

/* What the dot products take off each code. */
INLINE int dot_zero(const BlockProduct *shape)
{
    return shape->bits == 8 ? BYTE_DOT_ZERO : 0;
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
    for (int at = start; at < start + shape->block; at += shape->span)
        UNROLLED (v, shape->span / LANES)
            sizes = i32_maximum(sizes, (VecI32)row_vector(shape, row, at + v * LANES) & INT32_MAX);
    UNROLLED (step, __builtin_ctz(LANES))
        sizes = i32_maximum(sizes, (VecI32)swap_lanes((VecF32)sizes, 1 << step));
    return ((VecF32)sizes)[0];
}

/* Wide inputs are the even ones of a span, and then the odd ones. */
INLINE void store_inputs(const BlockProduct *shape, VecI8 bytes, uint8_t *to)
{
    typedef int16_t VecI16 __attribute__((vector_size(sizeof bytes)));
    const size_t count = (size_t)least(shape->span, sizeof bytes);
    if (!has_wide_operands(shape)) {
        memcpy(to, &bytes, count);
        return;
    }
    VecI16 even = (VecI16)((VecU32)bytes << 8) >> 8, odd = (VecI16)bytes >> 8;
    memcpy(to, &even, count);
    memcpy(to + shape->span, &odd, count);
}

/* The span's head holds its block's largest size, which becomes its step. */
INLINE void round_span(const BlockProduct *shape, const float *row, int start, uint8_t *to)
{
    SpanHead head;
    memcpy(&head.step, to, sizeof head.step);
    const float inverse = head.step > 1e-36F ? INT8_MAX / head.step : 0;
    VecU32 total = {0};
    UNROLLED (part, ceiling(shape->span, 4 * LANES)) {
        int at = part * 4 * LANES;
        VecI32 four[4] = {{0}};
        UNROLLED (v, least(4, (shape->span - at) / LANES)) {
            four[v] = i32_round(row_vector(shape, row, start + at + v * LANES) * inverse);
            total += (VecU32)four[v];
        }
        store_inputs(shape, i8_narrow(four, 0), to + sizeof head + at);
    }
    UNROLLED (step, __builtin_ctz(LANES))
        total += (VecU32)swap_lanes((VecF32)total, 1 << step);
    head.step /= INT8_MAX;
    head.total = f32_from_i32((VecI32)total)[0];
    head.total *= shape->zeros_as ? 1 : (float)dot_zero(shape) - shape->zero;
    memcpy(to, &head.step, sizeof head.step);
    memcpy(to + sizeof head.step, &head.total, sizeof head.total);
}

/* Two passes, since the processor overlaps short steps better than long ones. */
INLINE void round_row(const BlockProduct *shape, const float *row, uint8_t *to)
{
    uint8_t *head = to;
    for (int start = 0; start < shape->depth; start += shape->block) {
        float largest = largest_in_block(shape, row, start);
        for (int at = 0; at < shape->block && start + at < shape->depth;
             at += shape->span, head += span_bytes(shape))
            memcpy(head, &largest, sizeof largest);
    }
    for (int start = 0; start < shape->depth; start += shape->span, to += span_bytes(shape))
        round_span(shape, row, start, to);
}
