/* Makes strips of compressed weights, which lie as shapes/block_product.h says, in panels of 8. */
#pragma once

#include "portable/convolution_f32.h"

/* Without a branch, and without arithmetic on a subnormal number, which a processor may flush. */
INLINE void widen_float16(float *eight, const uint16_t *halves)
{
    uint32_t bits[EIGHT], signs[EIGHT];
    float excess[EIGHT], sizes[EIGHT];
    for (int i = 0; i < EIGHT; i++) {
        int32_t half = halves[i], size = half & 0x7fff;
        int32_t is_small = -(size < 0x400), is_special = -(size >= 0x7c00);
        bits[i] = (uint32_t)((size << 13) + 0x38000000 + (is_small & 0x800000) +
                             (is_special & 0x38000000));
        signs[i] = (uint32_t)(half - size) << 16;
        excess[i] = (float)(is_small & 1) * (1.0F / 16384);
    }
    memcpy(sizes, bits, sizeof bits);
    for (int i = 0; i < EIGHT; i++)
        sizes[i] -= excess[i];
    memcpy(bits, sizes, sizeof bits);
    for (int i = 0; i < EIGHT; i++)
        bits[i] |= signs[i];
    memcpy(eight, bits, sizeof bits);
}

INLINE void widen_bfloat16(float *eight, const uint16_t *halves)
{
    uint32_t bits[EIGHT];
    for (int i = 0; i < EIGHT; i++)
        bits[i] = (uint32_t)halves[i] << 16;
    memcpy(eight, bits, sizeof bits);
}

/* `count` rows of a table that is eight wide, from `row` on. */
SHARED void widen_rows(float *to, Held held, const void *table, size_t row, int count)
{
    for (size_t at = row * EIGHT; count > 0; count--, at += EIGHT, to += EIGHT)
        if (held == HELD_FLOAT16)
            widen_float16(to, (const uint16_t *)table + at);
        else if (held == HELD_BFLOAT16)
            widen_bfloat16(to, (const uint16_t *)table + at);
        else if (held == HELD_FLOAT32)
            copy_eight(to, (const float *)table + at);
        else
            for (int i = 0; i < EIGHT; i++)
                to[i] = (float)((const uint8_t *)table)[at + i];
}

/* Weights `at` to `end` of a panel, which lie in one block. */
SHARED void widen_codes(float *to, const uint8_t *panel, int bits, unsigned at, unsigned end,
                        const float *block_zeros, const float *block_scales)
{
    static const uint8_t shifts[WORD_BYTES] = {0, 8, 16, 24};
    uint32_t order, words[EIGHT], mask = (1U << bits) - 1;
    memcpy(&order, shifts, sizeof order); /* its lowest byte is 24 on a big-endian processor */
    unsigned word_shift = bits == 8 ? 2 : bits == 4 ? 3 : 4, last = (1U << word_shift) - 1;
    float zeros[EIGHT], scales[EIGHT];
    copy_eight(zeros, block_zeros);
    copy_eight(scales, block_scales);
    for (; at < end; at++, to += EIGHT) {
        memcpy(words, panel + (at >> word_shift) * sizeof words, sizeof words);
        unsigned shift = (at % WORD_BYTES * 8 ^ (order & 24)) + (at & last) / WORD_BYTES * bits;
        for (int i = 0; i < EIGHT; i++)
            to[i] = ((float)(int32_t)(words[i] >> shift & mask) - zeros[i]) * scales[i];
    }
}

SHARED const float *fetch_halves(const ConvolutionCall *call, int panel, int at, int count)
{
    const ConvolutionShape *shape = call->shape;
    float *strip = after_totals(&shape->sums, call->scratch);
    widen_rows(strip, shape->codes_as, call->weights, (size_t)panel * shape->block + at, count);
    return strip;
}

SHARED const float *fetch_codes(const ConvolutionCall *call, int panel, int at, int count)
{
    const ConvolutionShape *shape = call->shape;
    float *strip = after_totals(&shape->sums, call->scratch), zeros[EIGHT], scales[EIGHT];
    size_t first_block = (size_t)panel * ceiling(filter_depth(shape), shape->block);
    const uint8_t *codes =
        (const uint8_t *)call->weights + first_block * shape->block * shape->bits;
    for (int i = 0; i < EIGHT; i++) {
        zeros[i] = shape->zero;
        scales[i] = 1;
    }
    for (int k = at, block = at / shape->block, end; k < at + count; k = end, block++) {
        end = least((block + 1) * shape->block, at + count);
        if (call->zeros)
            widen_rows(zeros, shape->zeros_as, call->zeros, first_block + block, 1);
        if (call->scales)
            widen_rows(scales, shape->scales_as, call->scales, first_block + block, 1);
        widen_codes(strip + (size_t)(k - at) * EIGHT, codes, shape->bits, k, end, zeros, scales);
    }
    return strip;
}
