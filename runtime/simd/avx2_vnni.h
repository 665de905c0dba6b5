/* The dot products of AVX-VNNI. simd/vector.h describes these functions. */
#pragma once

#include "processor/avx2_vnni.h"
#include "simd/avx2_base.h"

enum { DOT_DEPTH = 4 };

/* vpdpbusd takes unsigned inputs, so signed ones are raised by 128. */
typedef uint8_t DotInput;

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? byte ^ 0x80 : byte);
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    int word;
    memcpy(&word, from, sizeof word);
    return (VecI32)_mm256_set1_epi32(word);
}

INLINE __m256i repeat_bytes(const uint8_t *from, int count)
{
    long long bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return _mm256_set1_epi64x(bytes);
}

/* Bytes move only within a half of the vector, and a load can repeat a row in both for free. Each
 * half keeps its own lanes of the first two rows, and takes the other rows in its spare bytes. */
INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    const VecI8 of_three = {0, 1, 8, 0, 2,  3,  9, 0, 4,  5,  10, 0, 6,  7,  11, 0,
                            8, 9, 4, 0, 10, 11, 5, 0, 12, 13, 6,  0, 14, 15, 7,  0};
    const VecI8 of_four = {0, 1, 8, 9, 2,  3,  10, 11, 4,  5,  12, 13, 6,  7,  14, 15,
                           8, 9, 0, 1, 10, 11, 2,  3,  12, 13, 4,  5,  14, 15, 6,  7};
    __m256i bytes[DOT_DEPTH];
    UNROLLED (i, DOT_DEPTH)
        bytes[i] = repeat_bytes(rows[least(i, depth - 1)] + at, count);
    __m256i words = _mm256_unpacklo_epi8(bytes[0], bytes[1]), others = bytes[2];
    if (depth == 4)
        others = _mm256_shuffle_epi32(_mm256_unpacklo_epi8(bytes[2], bytes[3]), 0x4e);
    if (depth > 2)
        words = _mm256_blend_epi32(words, others, 0x3c);
    words = _mm256_shuffle_epi8(words, (__m256i)(depth == 4 ? of_four : of_three));
    return is_signed ? (VecI32)words ^ (INT32_MIN | 0x808080) : (VecI32)words;
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return (VecI32)_mm256_loadu_si256((const __m256i *)from);
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
#if defined(__clang__) || defined(INGOT_EMULATED_ISA)
    return (VecI32)_mm256_dpbusd_avx_epi32((__m256i)sum, (__m256i)inputs, (__m256i)weights);
#else
    /* With the intrinsic, gcc 12 copies every accumulator on every step. Without the prefix, the
     * assembler would choose AVX-512's encoding. */
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(inputs), "xm"(weights));
    return sum;
#endif
}

INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    const VecI32 unsigned_bytes = codes, signed_bytes = inputs;
    return dot(sum, unsigned_bytes, signed_bytes);
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return sum;
}

enum { BYTE_DOT_ZERO = 0 };
