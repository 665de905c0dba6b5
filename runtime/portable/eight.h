/* Eight floats at a time. Compilers make vectors of these short loops at -O2, and so of little
 * else: their length is a constant, and nothing in them can overlap. */
#pragma once

#include <math.h>

#include "exact_math.h"
#include "portable/shared.h"
#include "shapes/portable/product_f32.h"

INLINE void copy_eight(float *to, const float *from)
{
    float held[EIGHT];
    UNROLLED (i, EIGHT)
        held[i] = from[i];
    UNROLLED (i, EIGHT)
        to[i] = held[i];
}

/* A `count` of 8 or more is all of them. */
INLINE void load_eight(float *eight, const float *from, int count, float absent)
{
    if (count >= EIGHT)
        copy_eight(eight, from);
    else
        for (int i = 0; i < EIGHT; i++)
            eight[i] = i < count ? from[i] : absent;
}

INLINE void store_eight(float *to, const float *eight, int count)
{
    if (count >= EIGHT)
        copy_eight(to, eight);
    else
        for (int i = 0; i < count; i++)
            to[i] = eight[i];
}

INLINE void add_eight(float *eight, const float *terms)
{
    for (int i = 0; i < EIGHT; i++)
        eight[i] += terms[i];
}

/* A NaN stays one. */
INLINE void clamp_eight(float *eight, float low, float high)
{
    for (int i = 0; i < EIGHT; i++)
        eight[i] = eight[i] < low ? low : eight[i];
    for (int i = 0; i < EIGHT; i++)
        eight[i] = eight[i] > high ? high : eight[i];
}
