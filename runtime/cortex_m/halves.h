/* 16-bit floats, one at a time. */
#pragma once

#include "cortex_m/common.h"

INLINE float float_of_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

INLINE float widened_float16(uint32_t half)
{
#if defined(__ARM_FP) && defined(__ARM_FEATURE_FMA) && defined(__thumb2__)
    float x = float_of_bits(half);
    __asm__("vcvtb.f32.f16 %0, %0" : "+t"(x));
    return x;
#else
    uint32_t size = half & 0x7fffU;
    float x = size < 0x400
                  ? (float)size / 16777216
                  : float_of_bits((size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000));
    return half & 0x8000 ? -x : x;
#endif
}
