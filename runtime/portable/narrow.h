/* From int32 sums to a layer's results, for every kind of rounding and in integers alone. The quick
 * kernels do the usual kind in registers, and leave the others to this. */
#pragma once

#include "portable/shared.h"
#include "shapes/cortex_m/result.h"
#include "simd/isa.h"

INLINE int32_t rescale_twice(int32_t x, int32_t multiplier, int shift)
{
    if (shift >= 0)
        return product_high((int32_t)((uint32_t)x << shift), multiplier);
    x = product_high(x, multiplier);
    return (((x + (x >> 31)) >> (-shift - 1)) + 1) >> 1;
}

/* With ties upward, for a negative shift. */
INLINE int32_t rescale_once(int32_t x, int32_t multiplier, int shift)
{
    int32_t rounded_up = (int32_t)((uint32_t)x * (uint32_t)multiplier >> 30 & 1);
    return (((product_high(x, multiplier) - rounded_up) >> (-shift - 1)) + 1) >> 1;
}

/* To the nearest multiple of 2^bits, with ties to even. */
INLINE uint64_t rounded_off(uint64_t x, int bits)
{
    return bits <= 0 ? x : (x + ((uint64_t)1 << (bits - 1)) - 1 + (x >> bits & 1)) >> bits << bits;
}

INLINE uint64_t rounded_as_float(uint64_t x)
{
    int bits = 0;
    for (uint64_t above = x >> 24; above; above >>= 1)
        bits++;
    return rounded_off(x, bits);
}

/* Equal to rintf((float)x * scale), up to 512. The float's own roundings show only near a tie. */
SHARED int32_t rescale_as_float(int32_t x, int32_t mantissa, int shift)
{
    uint64_t size = x < 0 ? 0 - (uint32_t)x : (uint32_t)x;
    size =
        rounded_off(rounded_as_float(rounded_as_float(size) * (uint32_t)mantissa), shift) >> shift;
    int32_t held = size > 512 ? 512 : (int32_t)size;
    return x < 0 ? -held : held;
}

INLINE int32_t rescale_float(int32_t x, int32_t mantissa, int shift)
{
    enum { FRACTION = 12 };
    int spare = shift - 24 - FRACTION; /* bits below those that the estimate keeps */
    if (spare >= -6 && spare < 24 && x > -(1 << 24) && x < 1 << 24) {
        int32_t fine = product_high(x * 64, mantissa << 7) >> (spare + 6);
        fine += (1 << (FRACTION - 1)) + 2;
        if ((fine & ((1 << FRACTION) - 1)) >= 4)
            return fine >> FRACTION;
    }
    return rescale_as_float(x, mantissa, shift);
}

/* Writes `count` results of one pixel, from channel `first` on. Each has two words in `scales`. */
SHARED void narrow_sums(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                        void *pixel, int first, int count)
{
    if (to->rounding == ROUND_NOT) {
        for (int i = 0; i < count; i++)
            ((int32_t *)pixel)[first + i] = sums[i];
        return;
    }
    int zero = to->zero, low = to->low - zero, high = to->high - zero;
    uint8_t *result = (uint8_t *)pixel + first;
    const int32_t *end = sums + count;
    if (to->rounding == ROUND_TWICE)
        for (; sums != end; sums++, scales += 2)
            *result++ =
                (uint8_t)(least(most(rescale_twice(*sums, scales[0], scales[1]), low), high) +
                          zero);
    else if (to->rounding == ROUND_FLOAT)
        for (; sums != end; sums++, scales += 2)
            *result++ =
                (uint8_t)(least(most(rescale_float(*sums, scales[0], scales[1]), low), high) +
                          zero);
    else
        for (; sums != end; sums++, scales += 2)
            *result++ =
                (uint8_t)(least(most(rescale_once(*sums, scales[0], scales[1]), low), high) + zero);
}

/* The quick kernels only saturate, which is all that most layers ask for. */
INLINE int is_left_to_clamp(const ResultShape *to)
{
    return to->rounding >= ROUND_RELU && to->high - to->low < UINT8_MAX;
}

SHARED void clamp_pixels(const ResultShape *to, int8_t *pixel, int pixels, int channels)
{
    if (to->stride == channels) {
        channels *= pixels;
        pixels = 1;
    }
    for (; pixels > 0; pixels--, pixel += to->stride)
        clamp_bytes(pixel, to->low, to->high, channels);
}
