/* SSE2, which every x86-64 processor has. simd/vector.h describes these functions. */
#pragma once

#include "processor/sse2.h"
#include "simd/compiler.h"

#define LACKS_FMA
#define TILES_READ_QUADS

enum { LANES = 4, DOT_DEPTH = 2, BYTE_DOT_ZERO = 0 };

typedef float VecF32 __attribute__((vector_size(16)));
typedef int32_t VecI32 __attribute__((vector_size(16)));
typedef int8_t VecI8 __attribute__((vector_size(16)));

typedef int16_t DotInput;

INLINE void vacate_registers(void)
{
    __asm__ volatile("" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                           "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32)_mm_set1_ps(x);
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return a * b + c;
}

INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)_mm_max_ps((__m128)low, (__m128)x);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)_mm_min_ps((__m128)high, (__m128)x);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    const VecF32 part = {count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                         count > 3 ? from[3] : 0};
    return part;
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return (VecI32)_mm_cvttps_epi32((__m128)x);
}

INLINE VecI32 i32_round(VecF32 x)
{
    return (VecI32)_mm_cvtps_epi32((__m128)x);
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    const VecI32 takes_a = a > b;
    return (a & takes_a) | (b & ~takes_a);
}

/* The products are unsigned. A negative factor makes one too large by 2^32 times the other. */
INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    __m128i half = _mm_set1_epi64x(1 << 30);
    __m128i even = _mm_mul_epu32((__m128i)a, (__m128i)b);
    __m128i odd = _mm_mul_epu32(_mm_srli_epi64((__m128i)a, 32), _mm_srli_epi64((__m128i)b, 32));
    even = _mm_srli_epi64(_mm_add_epi64(even, half), 31);
    odd = _mm_srli_epi64(_mm_add_epi64(odd, half), 31);
    __m128i all = _mm_unpacklo_epi32(_mm_shuffle_epi32(even, 8), _mm_shuffle_epi32(odd, 8));
    __m128i excess = _mm_add_epi32((__m128i)(a >> 31 & b), (__m128i)(b >> 31 & a));
    return (VecI32)_mm_sub_epi32(all, _mm_add_epi32(excess, excess));
}

INLINE __m128i load_bytes(const uint8_t *from, int count)
{
    int bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return _mm_cvtsi32_si128(bytes);
}

/* The low eight, to 16 bits each. */
INLINE __m128i widen_bytes(__m128i bytes, int is_signed)
{
    return is_signed ? _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8)
                     : _mm_unpacklo_epi8(bytes, _mm_setzero_si128());
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    __m128i bytes = load_bytes(from, count), twice = _mm_unpacklo_epi8(bytes, bytes);
    __m128i words = _mm_unpacklo_epi16(twice, twice);
    return (VecI32)(is_signed ? _mm_srai_epi32(words, 24) : _mm_srli_epi32(words, 24));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    __m128i offset = _mm_set1_epi16((short)zero);
    __m128i low = _mm_adds_epi16(_mm_packs_epi32((__m128i)four[0], (__m128i)four[1]), offset);
    __m128i high = _mm_adds_epi16(_mm_packs_epi32((__m128i)four[2], (__m128i)four[3]), offset);
    return (VecI8)_mm_packs_epi16(low, high);
}

/* Only unsigned bytes have a maximum and a minimum. This turns one order into the other. */
INLINE __m128i flip_signs(__m128i bytes)
{
    return _mm_xor_si128(bytes, _mm_set1_epi8(INT8_MIN));
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)flip_signs(
        _mm_max_epu8(flip_signs((__m128i)x), flip_signs(_mm_set1_epi8((char)low))));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)flip_signs(
        _mm_min_epu8(flip_signs((__m128i)x), flip_signs(_mm_set1_epi8((char)high))));
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64((const __m128i *)from));
}

/* Moves the exponent to float32's. A subnormal is converted as the integer that it is, since
 * arithmetic on subnormal floats is slow. */
INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    const int32_t raise = (127 - 15) << 23;
    const VecI32 bits = (VecI32)f32_load_bfloat16(from), size = bits >> 16 & 0x7fff;
    const VecI32 normal = (size << 13) + raise + ((size >= 0x7c00) & raise);
    const VecI32 small = (VecI32)(__builtin_convertvector(size, VecF32) * 0x1p-24F);
    const VecI32 is_small = size < 0x400;
    return (VecF32)((small & is_small) | (normal & ~is_small) | (bits & INT32_MIN));
}

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? (int8_t)byte : byte);
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    int word;
    memcpy(&word, from, sizeof word);
    return (VecI32)_mm_set1_epi32(word);
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    if (depth == 1)
        return i32_load_bytes(rows[0] + at, count, is_signed);
    return (VecI32)widen_bytes(
        _mm_unpacklo_epi8(load_bytes(rows[0] + at, count), load_bytes(rows[1] + at, count)),
        is_signed);
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return (VecI32)widen_bytes(_mm_loadl_epi64((const __m128i *)from), 1);
}

INLINE VecI32 quad_weights(const int8_t *from, int half)
{
    __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    __m128 low = (__m128)_mm_unpacklo_epi8(bytes, bytes),
           high = (__m128)_mm_unpackhi_epi8(bytes, bytes);
    __m128 pairs = half ? _mm_shuffle_ps(low, high, 0xdd) : _mm_shuffle_ps(low, high, 0x88);
    return (VecI32)_mm_srai_epi16((__m128i)pairs, 8);
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
    /* Left alone, compilers reorder a tile's additions and run out of registers. */
    sum = (VecI32)_mm_add_epi32((__m128i)sum, _mm_madd_epi16((__m128i)inputs, (__m128i)weights));
    __asm__("" : "+x"(sum));
    return sum;
}

/* The sums have 16 bits: 8 * 2 * 15 * 127 fits. */
INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    __m128i even = _mm_mullo_epi16((__m128i)(codes & 0x00ff00ff),
                                   _mm_srai_epi16(_mm_slli_epi16((__m128i)inputs, 8), 8));
    __m128i odd =
        _mm_mullo_epi16(_mm_srli_epi16((__m128i)codes, 8), _mm_srai_epi16((__m128i)inputs, 8));
    return (VecI32)_mm_add_epi16((__m128i)sum, _mm_add_epi16(even, odd));
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return (VecI32)_mm_madd_epi16((__m128i)sum, _mm_set1_epi16(1));
}
