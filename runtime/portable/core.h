/* Any 32-bit processor: plain C, with no unaligned access. */
#pragma once

#include "portable/shared.h"

#ifndef INGOT_HAS_VECTORS
#define INGOT_HAS_VECTORS 0
#endif

/* (x * multiplier + 2^30) >> 31, for a multiplier that is not negative. */
INLINE int32_t product_high(int32_t x, int32_t multiplier)
{
#if defined(__thumb__) && !defined(__thumb2__) /* which has no long multiplication */
    int32_t x_high = x >> 16, high = multiplier >> 16, low = multiplier & 0xffff;
    uint32_t x_low = (uint32_t)x & 0xffff;
    uint32_t middle = x_low * (uint32_t)high + (x_low * (uint32_t)low >> 16) + (1 << 14);
    int32_t carried = (x_high * low + (int32_t)(middle & 0x7fff)) >> 15;
    return (int32_t)((uint32_t)(x_high * high) * 2 + (middle >> 15) + (uint32_t)carried);
#else
    return (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
#endif
}

INLINE void copy_bytes(int8_t *to, const int8_t *from, int count)
{
#if INGOT_HAS_VECTORS
    memmove(to, from, (size_t)count);
#else
    for (int i = count - 1; i >= 0; i--) {
        to[i] = from[i];
        OPAQUE(i); /* a call to memcpy costs more than these short runs */
    }
#endif
}

INLINE void fill_bytes(int8_t *to, int value, int count)
{
    for (int i = count - 1; i >= 0; i--) {
        to[i] = (int8_t)value;
        OPAQUE(i);
    }
}

INLINE void raise_bytes(int8_t *to, const int8_t *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = (int8_t)most(to[i], from[i]);
}

INLINE void clamp_bytes(int8_t *bytes, int low, int high, int count)
{
    clamp_one_by_one(bytes, low, high, count);
}

INLINE void add_up_four(int32_t *sums, const int8_t *from, int step, int count)
{
    add_up_one_by_one(sums, from, step, count);
}
