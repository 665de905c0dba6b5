/* AVX2 with FMA, but for its dot products. simd/vector.h describes these functions. */
#pragma once

#include "processor/avx2.h"
#include "simd/compiler.h"

enum { LANES = 8 };

typedef float VecF32 __attribute__((vector_size(32)));
typedef int32_t VecI32 __attribute__((vector_size(32)));
typedef int8_t VecI8 __attribute__((vector_size(32)));

INLINE void vacate_registers(void)
{
    __asm__ volatile("" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                           "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32)_mm256_set1_ps(x);
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return (VecF32)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)c);
}

INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)_mm256_max_ps((__m256)low, (__m256)x);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)_mm256_min_ps((__m256)high, (__m256)x);
}

INLINE __m256i first_lanes(int count)
{
    return (__m256i)((VecI32){0, 1, 2, 3, 4, 5, 6, 7} < count);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    return (VecF32)_mm256_maskload_ps(from, first_lanes(count));
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return (VecI32)_mm256_cvttps_epi32((__m256)x);
}

INLINE VecI32 i32_round(VecF32 x)
{
    return (VecI32)_mm256_cvtps_epi32((__m256)x);
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    return (VecI32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    __m256i half = _mm256_set1_epi64x(1 << 30);
    __m256i even = _mm256_mul_epi32((__m256i)a, (__m256i)b);
    __m256i odd =
        _mm256_mul_epi32(_mm256_srli_epi64((__m256i)a, 32), _mm256_srli_epi64((__m256i)b, 32));
    even = _mm256_srli_epi64(_mm256_add_epi64(even, half), 31);
    odd = _mm256_slli_epi64(_mm256_add_epi64(odd, half), 1);
    return (VecI32)_mm256_blend_epi32(even, odd, 0xaa);
}

INLINE __m128i load_bytes(const uint8_t *from, int count)
{
    if (count == LANES)
        return _mm_loadl_epi64((const __m128i *)from);
    long long bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return _mm_cvtsi64_si128(bytes);
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    __m128i bytes = load_bytes(from, count);
    return (VecI32)(is_signed ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    __m256i offset = _mm256_set1_epi16((short)zero);
    __m256i low = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)four[0], (__m256i)four[1]), offset);
    __m256i high =
        _mm256_adds_epi16(_mm256_packs_epi32((__m256i)four[2], (__m256i)four[3]), offset);
    return (VecI8)_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high),
                                              _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)_mm256_max_epi8((__m256i)x, _mm256_set1_epi8((char)low));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)_mm256_min_epi8((__m256i)x, _mm256_set1_epi8((char)high));
}

/* Every processor with AVX2 has this instruction, but its intrinsic would need another flag. */
INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    VecF32 x;
    __asm__("vcvtph2ps %1, %0" : "=x"(x) : "xm"(_mm_loadu_si128((const __m128i *)from)));
    return x;
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)),
                                     16);
}
