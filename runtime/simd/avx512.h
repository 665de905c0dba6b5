/* AVX-512 with VNNI. simd/vector.h describes these functions. */
#pragma once

#include "processor/avx512.h"
#include "simd/compiler.h"

enum { LANES = 16, DOT_DEPTH = 4 };

typedef float VecF32 __attribute__((vector_size(64)));
typedef int32_t VecI32 __attribute__((vector_size(64)));
typedef int8_t VecI8 __attribute__((vector_size(64)));

/* vpdpbusd takes unsigned inputs, so signed ones are raised by 128. */
typedef uint8_t DotInput;

INLINE void vacate_registers(void)
{
#ifndef INGOT_EMULATED_ISA
    __asm__ volatile("" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                           "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "xmm16",
                           "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24",
                           "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31");
#endif
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32)_mm512_set1_ps(x);
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return (VecF32)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)c);
}

INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)_mm512_max_ps((__m512)low, (__m512)x);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)_mm512_min_ps((__m512)high, (__m512)x);
}

INLINE __mmask16 first_lanes(int count)
{
    return (__mmask16)((1U << count) - 1);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    return (VecF32)_mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return (VecI32)_mm512_cvttps_epi32((__m512)x);
}

INLINE VecI32 i32_round(VecF32 x)
{
    return (VecI32)_mm512_cvtps_epi32((__m512)x);
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    return (VecI32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    __m512i half = _mm512_set1_epi64(1 << 30);
    __m512i even = _mm512_mul_epi32((__m512i)a, (__m512i)b);
    __m512i odd =
        _mm512_mul_epi32(_mm512_srli_epi64((__m512i)a, 32), _mm512_srli_epi64((__m512i)b, 32));
    even = _mm512_srli_epi64(_mm512_add_epi64(even, half), 31);
    odd = _mm512_slli_epi64(_mm512_add_epi64(odd, half), 1);
    return (VecI32)_mm512_mask_blend_epi32(0xaaaa, even, odd);
}

INLINE __m128i load_bytes(const uint8_t *from, int count)
{
    return count == LANES ? _mm_loadu_si128((const __m128i *)from)
                          : _mm_maskz_loadu_epi8(first_lanes(count), from);
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    __m128i bytes = load_bytes(from, count);
    return (VecI32)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    const VecI32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    __m512i offset = _mm512_set1_epi16((short)zero);
    __m512i low = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)four[0], (__m512i)four[1]), offset);
    __m512i high =
        _mm512_adds_epi16(_mm512_packs_epi32((__m512i)four[2], (__m512i)four[3]), offset);
    return (VecI8)_mm512_permutexvar_epi32((__m512i)order, _mm512_packs_epi16(low, high));
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)_mm512_max_epi8((__m512i)x, _mm512_set1_epi8((char)low));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)_mm512_min_epi8((__m512i)x, _mm512_set1_epi8((char)high));
}

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? byte ^ 0x80 : byte);
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    int word;
    memcpy(&word, from, sizeof word);
    return (VecI32)_mm512_set1_epi32(word);
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    /* A load can repeat a row in every quarter for free; one masked shuffle then places it. */
    const VecI32 order =
        (VecI32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101;
    __m512i words = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_bytes(rows[0] + at, count)),
                                        (__m512i)order);
    UNROLLED (i, depth - 1) {
        __m512i row = _mm512_broadcast_i32x4(load_bytes(rows[i + 1] + at, count));
        words =
            _mm512_mask_shuffle_epi8(words, UINT64_C(0x2222222222222222) << i, row, (__m512i)order);
    }
    return is_signed ? (VecI32)words ^ (INT32_MIN | 0x808080) : (VecI32)words;
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return (VecI32)_mm512_loadu_si512(from);
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
#if defined(__clang__) || defined(INGOT_EMULATED_ISA)
    return (VecI32)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)inputs, (__m512i)weights);
#else
    /* With the intrinsic, gcc 12 copies every accumulator on every step. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(inputs), "vm"(weights));
    return sum;
#endif
}

INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    return (VecF32)_mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)_mm512_slli_epi32(
        _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)), 16);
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
