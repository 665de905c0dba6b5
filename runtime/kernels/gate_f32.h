/* SiLU and GELU: a value times its gate, which rises from 0 to 1. As a whole, they take a third
 * fewer instructions than their parts do. docs/performance.md states the errors. */
#pragma once

#include "shapes/finish.h"
#include "simd/vector.h"

/* Of degree 5, with the highest coefficient first. */
INLINE VecF32 polynomial_f32(const float *coefficients, VecF32 x)
{
    VecF32 sum = f32_splat(coefficients[0]);
    UNROLLED (i, 5)
        sum = f32_fma(sum, x, f32_splat(coefficients[i + 1]));
    return sum;
}

/* 1 + exp(-x). At the lower bound the power of two becomes an infinity, as it should. */
INLINE VecF32 logistic_divisor(VecF32 x)
{
    static const float decay[] = {-8.290281253e-3F, 4.189812198e-2F,  -1.666763779e-1F,
                                  4.999914812e-1F,  -9.999997065e-1F, 1.0F};
    const float rounder = 0x1.8p23F + 127; /* leaves a whole number as a float's exponent */
    VecF32 held = f32_at_most(f32_at_least(x, f32_splat(-88.7F)), f32_splat(87));
    VecF32 exponent = f32_fma(held, f32_splat(-1.44269504F), f32_splat(rounder));
#ifdef LACKS_FMA /* the first product is exact */
    VecF32 rest =
        (exponent - rounder) * 0.693145752F + held + (exponent - rounder) * 1.42860677e-6F;
#else
    VecF32 rest = f32_fma(exponent - rounder, f32_splat(0.693147181F), held);
#endif
    return f32_fma(polynomial_f32(decay, rest), (VecF32)((VecU32)exponent << 23), f32_splat(1));
}

/* (1 + erf(x)) / 2. Beyond the fit, the line through its end soon reaches 0 or 1. */
INLINE VecF32 erf_gate(VecF32 x)
{
    static const float above[] = {2.025911477e-6F / 2, 2.846876459e-4F / 2, 3.808152436e-3F / 2,
                                  5.287541883e-2F / 2, 1.915500822e-1F / 2, 1.128379144F / 2};
    static const float below[] = {3.783183224e-5F, 1.170723768e-3F, 1.505507147e-2F,
                                  1.145595315e-1F, 5.030895162e-1F, 1.0F};
    VecF32 square = f32_at_most(x * x, f32_splat(3.9F * 3.9F));
    VecF32 slope = polynomial_f32(above, square) / polynomial_f32(below, square);
    return f32_at_most(f32_at_least(f32_fma(x, slope, f32_splat(0.5F)), f32_splat(0)),
                       f32_splat(1));
}

INLINE VecF32 gated(const GateShape *gate, VecF32 x)
{
    if (gate->kind == GATE_NONE)
        return x;
    VecF32 argument = gate->linear == 1 ? x : x * gate->linear;
    if (gate->cubic > 0)
        argument = x * f32_fma(x * gate->cubic, x, f32_splat(gate->linear));
    return gate->kind == GATE_ERF ? x * erf_gate(argument) : x / logistic_divisor(argument);
}
