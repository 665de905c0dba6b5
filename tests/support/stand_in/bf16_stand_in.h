/* Stands in for the instructions of runtime/simd/bf16.h, after the pseudocode in Intel's manual. */
#pragma once

#include "flushed.h"

/* VCVTNE2PS2BF16 */
static inline uint16_t stand_in_round(float x)
{
    uint32_t bits;
    x = stand_in_flush(x);
    memcpy(&bits, &x, sizeof bits);
    return (uint16_t)(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static __attribute__((noinline, unused)) VecU32 bf16_pairs(VecF32 first, VecF32 second)
{
    uint16_t values[2 * LANES];
    for (int i = 0; i < LANES; i++) {
        values[i] = stand_in_round(first[i]);
        values[LANES + i] = stand_in_round(second[i]);
    }
    VecU32 pairs;
    memcpy(&pairs, values, sizeof pairs);
    return pairs;
}

/* VDPBF16PS takes the second of a pair first. */
static __attribute__((noinline, unused)) VecF32 bf16_dot(VecF32 sum, VecU32 inputs, VecU32 weights)
{
    for (int i = 0; i < LANES; i++)
        for (int half = 1; half >= 0; half--)
            sum[i] = stand_in_flush(fmaf(stand_in_value(inputs[i], half),
                                         stand_in_value(weights[i], half), stand_in_flush(sum[i])));
    return sum;
}

static __attribute__((noinline, unused)) int any_above(VecU32 x, uint32_t limit)
{
    int found = 0;
    for (int i = 0; i < LANES; i++)
        found |= x[i] > limit;
    return found;
}

static inline int bf16_is_ready(void)
{
    return 1;
}
