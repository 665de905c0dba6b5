/* The dot products of AVX2. simd/vector.h describes these functions. */
#pragma once

#include "simd/avx2_base.h"

enum { DOT_DEPTH = 2 };

/* vpmaddubsw saturates, so exact products need 16-bit operands. */
typedef int16_t DotInput;

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? (int8_t)byte : byte);
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    int word;
    memcpy(&word, from, sizeof word);
    return (VecI32)_mm256_set1_epi32(word);
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    if (depth == 1)
        return i32_load_bytes(rows[0] + at, count, is_signed);
    __m128i pairs =
        _mm_unpacklo_epi8(load_bytes(rows[0] + at, count), load_bytes(rows[1] + at, count));
    return (VecI32)(is_signed ? _mm256_cvtepi8_epi16(pairs) : _mm256_cvtepu8_epi16(pairs));
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return (VecI32)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
    /* Left alone, compilers reorder a tile's additions and run out of registers. */
    __m256i product = _mm256_madd_epi16((__m256i)inputs, (__m256i)weights);
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(product));
    return sum;
}

/* The sums have 16 bits: 8 * 2 * 15 * 127 fits. */
INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    sum = (VecI32)_mm256_add_epi16((__m256i)sum,
                                   _mm256_maddubs_epi16((__m256i)codes, (__m256i)inputs));
    __asm__ volatile("" : "+x"(sum)); /* keeps the additions in their order */
    return sum;
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return (VecI32)_mm256_madd_epi16((__m256i)sum, _mm256_set1_epi16(1));
}

enum { BYTE_DOT_ZERO = 0 };
