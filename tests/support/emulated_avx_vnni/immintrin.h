/* Stands in for the compiler's header, so that x86-avx2-vnni code can be tested with AVX2 alone. */
#pragma once

#include "../lean_intrinsics/immintrin.h"

/* Unsigned bytes times signed ones, four to a lane. Widened to 16 bits, nothing saturates. */
static inline __m256i emulated_dpbusd(__m256i sum, __m256i a, __m256i b)
{
    __m256i even = _mm256_madd_epi16(_mm256_srli_epi16(_mm256_slli_epi16(a, 8), 8),
                                     _mm256_srai_epi16(_mm256_slli_epi16(b, 8), 8));
    __m256i odd = _mm256_madd_epi16(_mm256_srli_epi16(a, 8), _mm256_srai_epi16(b, 8));
    return _mm256_add_epi32(sum, _mm256_add_epi32(even, odd));
}

#define _mm256_dpbusd_avx_epi32 emulated_dpbusd
