/* Functions without branches or calls, so that the loops around them vectorise. The polynomials are
 * minimax fits; docs/performance.md states the errors, and a test measures them. */
#pragma once

#include <math.h>

#include "exact_math.h"
#include "simd/compiler.h"
#include "simd/isa.h"

/* Without the instruction, fmaf is a slow call. The one product below that must be exact is that of
 * a small whole number and the first 16 bits of ln(2), which fits in a float. */
INLINE float multiply_add(float a, float b, float c)
{
#ifdef LACKS_FMA
    return a * b + c;
#else
    return fmaf(a, b, c);
#endif
}

/* A NaN stays one. */
INLINE float held_between(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

/* exp(r) - 1, for |r| <= ln(2) / 2. */
INLINE float expm1_near_zero(float r)
{
    float p = multiply_add(1.381460165e-3F, r, 8.368715609e-3F);
    p = multiply_add(p, r, 4.166838792e-2F);
    p = multiply_add(p, r, 1.666652064e-1F);
    p = multiply_add(p, r, 4.999999345e-1F);
    return multiply_add(p, r * r, r);
}

/* Results under 2.5e-38 become 0, since subnormal numbers are slow. */
INLINE float inline_exp(float x)
{
    const float lowest = -86.6F, rounder = 0x1.8p23F;
    float held = held_between(x, lowest, 89.0F);
    float shifted = multiply_add(held, 1.44269504F, rounder), n = shifted - rounder;
    float r = multiply_add(n, -1.42860677e-6F, multiply_add(n, -0.693145752F, held));

    /* 2^(n - 1), because n itself may be past the largest exponent. */
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 126) << 23;
    float half_scale;
    memcpy(&half_scale, &bits, sizeof bits);
    float result = multiply_add(expm1_near_zero(r), 2.0F, 2.0F) * half_scale;
    return x < lowest ? 0.0F : result;
}

INLINE float inline_expm1(float x)
{
    float near = expm1_near_zero(x), far = inline_exp(x) - 1.0F;
    return fabsf(x) < 0.3466F ? near : far;
}

INLINE float inline_log(float x)
{
    /* x = 2^n * (1 + f), with 1 + f between the square roots of 1/2 and 2. */
    const uint32_t root_half = 0x3f3504f3;
    float normal = x < 0x1p-126F ? x * 0x1p23F : x, f;
    uint32_t bits;
    memcpy(&bits, &normal, sizeof bits);
    float n = (float)((int32_t)(bits - root_half) >> 23) - (x < 0x1p-126F ? 23.0F : 0.0F);
    bits = ((bits - root_half) & 0x7fffff) + root_half;
    memcpy(&f, &bits, sizeof bits);
    f -= 1.0F;
    float p = multiply_add(-7.634494750e-2F, f, 1.276158394e-1F);
    p = multiply_add(p, f, -1.316018640e-1F);
    p = multiply_add(p, f, 1.420175736e-1F);
    p = multiply_add(p, f, -1.662335688e-1F);
    p = multiply_add(p, f, 2.000122689e-1F);
    p = multiply_add(p, f, -2.500082105e-1F);
    p = multiply_add(p, f, 3.333333171e-1F);
    float small = multiply_add(n, 1.42860677e-6F, multiply_add(p, f, -0.5F) * (f * f));
    float result = multiply_add(n, 0.693145752F, small + f);
    result = x < INFINITY ? result : x;
    result = x == 0.0F ? -INFINITY : result;
    return x < 0.0F ? NAN : result;
}

/* The quotient puts back what rounding took from 1 + x. */
INLINE float inline_log1p(float x)
{
    float sum = 1.0F + x, lost = (x - (sum - 1.0F)) / sum;
    return inline_log(sum) + (fabsf(lost) < 1.0F ? lost : 0.0F);
}

INLINE float inline_tanh(float x)
{
    float square = x * x;
    float p = multiply_add(1.335471269e-8F, square, 2.060912353e-5F);
    p = multiply_add(p, square, 3.495590817e-3F);
    p = multiply_add(p, square, 1.338102797e-1F);
    p = multiply_add(p, square, 1.0F);
    float q = multiply_add(7.776580512e-7F, square, 3.285639087e-4F);
    q = multiply_add(q, square, 2.587699262e-2F);
    q = multiply_add(q, square, 4.671434356e-1F);
    q = multiply_add(q, square, 1.0F);
    float result = held_between(x * p / q, -1.0F, 1.0F);
    return square > 9.0F * 9.0F ? copysignf(1.0F, x) : result;
}

INLINE float inline_erf(float x)
{
    float square = x * x;
    float p = multiply_add(2.025911477e-6F, square, 2.846876459e-4F);
    p = multiply_add(p, square, 3.808152436e-3F);
    p = multiply_add(p, square, 5.287541883e-2F);
    p = multiply_add(p, square, 1.915500822e-1F);
    p = multiply_add(p, square, 1.128379144F);
    float q = multiply_add(3.783183224e-5F, square, 1.170723768e-3F);
    q = multiply_add(q, square, 1.505507147e-2F);
    q = multiply_add(q, square, 1.145595315e-1F);
    q = multiply_add(q, square, 5.030895162e-1F);
    q = multiply_add(q, square, 1.0F);
    float result = held_between(x * p / q, -1.0F, 1.0F);
    return square > 3.9F * 3.9F ? copysignf(1.0F, x) : result;
}

/* Exactly roundf: adding the float just under one half rounds ties away from zero. */
INLINE float inline_round(float x)
{
    return truncf(x + copysignf(0x1.fffffep-2F, x));
}
