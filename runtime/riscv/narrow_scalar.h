/* Rounds a channel at a time, so that its scale is read once for all pixels. */
#pragma once

#include "riscv/narrow.h"

/* These count in halves, as does a result until its last shift. */
typedef struct {
    int32_t low, high, offset;
} Halves;

/* OPAQUE keeps each limit behind a branch, which is the shortest clamp that RV32IM has. */
INLINE int8_t rounded_halves(int32_t x, Halves halves)
{
    if (x < halves.low) {
        x = halves.low;
        OPAQUE(x);
    } else if (__builtin_expect(x > halves.high, 0)) {
        x = halves.high;
        OPAQUE(x);
    }
    return (int8_t)((x + halves.offset) >> 1);
}

INLINE int8_t rounded_sum(int32_t sum, int32_t multiplier, int shift, Halves halves)
{
    int32_t x = product_high(sum, multiplier);
    return rounded_halves((x + (x >> 31)) >> (-shift - 1), halves);
}

/* A scale of a half or more is rare, and left to narrow_sums. Returns the channels before one. */
INLINE int round_channels(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                          int8_t *output, int pixels, int count)
{
    int stride = to->stride, zero = to->zero;
    Halves halves = {2 * (to->low - zero), 2 * (to->high - zero), 2 * zero + 1};
    int8_t *channel = output;
    for (; channel != output + count && scales[1] < 0; channel++, sums++, scales += 2) {
        int32_t multiplier = scales[0], shift = scales[1];
        int8_t *result = channel;
        UNROLLED (i, pixels) {
            *result = rounded_sum(sums[i * BLOCK_LANES], multiplier, shift, halves);
            result += stride;
            OPAQUE(result);
        }
    }
    return (int)(channel - output);
}

SHARED int round_tile(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                      int8_t *output, int count)
{
    return round_channels(to, sums, scales, output, TILE_PIXELS, count);
}

SHARED int round_pixel(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                       int8_t *output, int count)
{
    return round_channels(to, sums, scales, output, 1, count);
}

INLINE void round_block(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                        int8_t *output, int pixels, int count)
{
    if (pixels == TILE_PIXELS && round_tile(to, sums, scales, output, count) == count)
        return;
    for (; pixels > 0; pixels--, sums += BLOCK_LANES, output += to->stride)
        if (round_pixel(to, sums, scales, output, count) < count)
            narrow_sums(to, sums, scales, output, 0, count);
}

SHARED void round_as_floats(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                            int8_t *output, int count)
{
    narrow_sums(to, sums, scales, output, 0, count);
}
