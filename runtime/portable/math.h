/* The exponential, SiLU and GELU, with the polynomials of kernels/math.h. The loops are short:
 * gcc would move arithmetic into the branches of a clamp, and clang would not unroll a long one. */
#pragma once

#include "portable/eight.h"

/* Of degree 5, with the highest coefficient first. */
INLINE void polynomial_eight(float *to, const float *k, const float *x)
{
    for (int i = 0; i < EIGHT; i++)
        to[i] = ((((k[0] * x[i] + k[1]) * x[i] + k[2]) * x[i] + k[3]) * x[i] + k[4]) * x[i] + k[5];
}

/* Results under 2.5e-38 become 0, since subnormal numbers are slow. */
INLINE void exp_eight(float *eight)
{
    static const float slope_near_zero[] = {1.381460165e-3F, 8.368715609e-3F, 4.166838792e-2F,
                                            1.666652064e-1F, 4.999999345e-1F, 1.0F};
    const float lowest = -86.6F, rounder = 12582912.0F; /* adding it leaves a whole number */
    float twice[EIGHT], shifted[EIGHT], rest[EIGHT], slope[EIGHT], half_scale[EIGHT];
    uint32_t bits[EIGHT];
    for (int i = 0; i < EIGHT; i++)
        twice[i] = eight[i] < lowest ? 0.0F : 2.0F;
    clamp_eight(eight, lowest, 89.0F);
    for (int i = 0; i < EIGHT; i++)
        shifted[i] = eight[i] * 1.44269504F + rounder;
    memcpy(bits, shifted, sizeof bits);
    for (int i = 0; i < EIGHT; i++) {
        float n = (float)((int32_t)(bits[i] & 0x7fffff) - 0x400000);
        rest[i] = eight[i] - n * 0.693145752F - n * 1.42860677e-6F;
    }
    polynomial_eight(slope, slope_near_zero, rest);
    for (int i = 0; i < EIGHT; i++) /* 2^(n - 1), for n may be past the largest exponent */
        bits[i] = (bits[i] + 126) << 23;
    memcpy(half_scale, bits, sizeof bits);
    for (int i = 0; i < EIGHT; i++)
        eight[i] = (slope[i] * rest[i] + 1.0F) * twice[i] * half_scale[i];
}

INLINE void gate_argument(const GateShape *gate, const float *x, float *argument)
{
    float linear = gate->linear, cubic = gate->cubic;
    if (cubic > 0)
        for (int i = 0; i < EIGHT; i++)
            argument[i] = x[i] * (x[i] * cubic * x[i] + linear);
    else
        for (int i = 0; i < EIGHT; i++)
            argument[i] = x[i] * linear;
}

SHARED void apply_logistic_gate(const GateShape *gate, float *eight)
{
    float decay[EIGHT];
    gate_argument(gate, eight, decay);
    for (int i = 0; i < EIGHT; i++)
        decay[i] = -decay[i];
    exp_eight(decay);
    for (int i = 0; i < EIGHT; i++)
        eight[i] /= 1.0F + decay[i];
}

/* Beyond the fit, the line through its end soon reaches 0 or 1. */
SHARED void apply_erf_gate(const GateShape *gate, float *eight)
{
    static const float slope_above[] = {2.025911477e-6F / 2, 2.846876459e-4F / 2,
                                        3.808152436e-3F / 2, 5.287541883e-2F / 2,
                                        1.915500822e-1F / 2, 1.128379144F / 2};
    static const float slope_below[] = {3.783183224e-5F, 1.170723768e-3F, 1.505507147e-2F,
                                        1.145595315e-1F, 5.030895162e-1F, 1.0F};
    const float end = 3.9F * 3.9F;
    float x[EIGHT], squares[EIGHT], above[EIGHT], below[EIGHT];
    gate_argument(gate, eight, x);
    for (int i = 0; i < EIGHT; i++)
        squares[i] = x[i] * x[i] > end ? end : x[i] * x[i];
    polynomial_eight(above, slope_above, squares);
    polynomial_eight(below, slope_below, squares);
    for (int i = 0; i < EIGHT; i++)
        x[i] = x[i] * (above[i] / below[i]) + 0.5F;
    clamp_eight(x, 0.0F, 1.0F);
    for (int i = 0; i < EIGHT; i++)
        eight[i] *= x[i];
}
