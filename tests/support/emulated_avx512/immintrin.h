/* Stands in for the compiler's header, so that x86-avx512 code can be tested on any processor.
 * SIMDe has most of the intrinsics; the rest are written here from Intel's pseudocode. */
#pragma once

#define SIMDE_NO_NATIVE
#define SIMDE_NO_INLINE /* or a kernel takes a minute to build */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <math.h>
#include <simde/x86/avx512.h>

typedef uint16_t __mmask16;

#define EMULATED(result_type, name, parameters, element, count, value) \
    static __attribute__((unused)) result_type name parameters         \
    {                                                                  \
        element lanes[count];                                          \
        for (int i = 0; i < (count); i++)                              \
            lanes[i] = (value);                                        \
        result_type result;                                            \
        memcpy(&result, lanes, sizeof result);                         \
        return result;                                                 \
    }

typedef uint8_t Bytes16 __attribute__((vector_size(16)));

typedef uint16_t Halves16 __attribute__((vector_size(32)));

static inline float value_of_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = ldexpf((float)(exponent ? fraction + 1024 : 2 * fraction), exponent - 25);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return half & 0x8000 ? -size : size;
}

static inline int32_t integer_or_indefinite(float x)
{
    return fabsf(x) < 0x1p31F ? (int32_t)x : INT32_MIN;
}

/* SIMDe rounds the product and the sum separately. */
#undef _mm512_fmadd_ps
EMULATED(__m512, _mm512_fmadd_ps, (__m512 a, __m512 b, __m512 c), float, 16, fmaf(a[i], b[i], c[i]))
#undef _mm512_maskz_loadu_ps
EMULATED(__m512, _mm512_maskz_loadu_ps, (__mmask16 mask, const float *from), float, 16,
         mask >> i & 1 ? from[i] : 0)
#undef _mm_maskz_loadu_epi8
EMULATED(__m128i, _mm_maskz_loadu_epi8, (__mmask16 mask, const uint8_t *from), uint8_t, 16,
         mask >> i & 1 ? from[i] : 0)
#undef _mm512_cvttps_epi32
EMULATED(__m512i, _mm512_cvttps_epi32, (__m512 x), int32_t, 16, integer_or_indefinite(x[i]))
#undef _mm512_cvtps_epi32
EMULATED(__m512i, _mm512_cvtps_epi32, (__m512 x), int32_t, 16,
         integer_or_indefinite(nearbyintf(x[i])))
#undef _mm512_cvtepi8_epi32
EMULATED(__m512i, _mm512_cvtepi8_epi32, (__m128i x), int32_t, 16, (int8_t)((Bytes16)x)[i])
#undef _mm512_cvtepu8_epi32
EMULATED(__m512i, _mm512_cvtepu8_epi32, (__m128i x), int32_t, 16, ((Bytes16)x)[i])
#undef _mm512_cvtepu16_epi32
EMULATED(__m512i, _mm512_cvtepu16_epi32, (__m256i x), int32_t, 16, ((Halves16)x)[i])
#undef _mm512_cvtph_ps
EMULATED(__m512, _mm512_cvtph_ps, (__m256i x), float, 16, value_of_half(((Halves16)x)[i]))
