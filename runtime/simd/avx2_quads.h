/* AVX2 beside VNNI, whose order its tiles' weights then have. simd/products.h describes this. */
#pragma once

#include "simd/avx2.h"

#define TILES_READ_QUADS

/* Each weight goes to the high byte of its 16 bits, from where a shift extends its sign. */
INLINE VecI32 quad_weights(const int8_t *from, int half)
{
    const VecI8 first = {0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13,
                         0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13};
    __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (VecI32)_mm256_srai_epi16(
        _mm256_shuffle_epi8(bytes, (__m256i)(half ? first + 2 : first)), 8);
}
