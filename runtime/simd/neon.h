/* AArch64 NEON, with the dot-product extension if the compiler is told of it. simd/vector.h
 * describes these functions. */
#pragma once

#if !defined(__aarch64__) || !defined(__ARM_NEON)
#error "this code is for arm-neon: build it with a compiler for AArch64"
#endif

#include <arm_neon.h>

#include "simd/compiler.h"

enum { LANES = 4, DOT_DEPTH = 4 };

typedef float VecF32 __attribute__((vector_size(16)));
typedef int32_t VecI32 __attribute__((vector_size(16)));
typedef int8_t VecI8 __attribute__((vector_size(16)));

/* Products are of signed bytes, so unsigned inputs are lowered by 128. */
typedef int8_t DotInput;

INLINE void vacate_registers(void)
{
    __asm__ volatile("" ::
                         : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",
                           "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",
                           "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32)vdupq_n_f32(x);
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return (VecF32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)vmaxq_f32((float32x4_t)x, (float32x4_t)low);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)vminq_f32((float32x4_t)x, (float32x4_t)high);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    return (VecF32){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return (VecI32)vcvtq_s32_f32((float32x4_t)x);
}

INLINE VecI32 i32_round(VecF32 x)
{
    return (VecI32)vcvtnq_s32_f32((float32x4_t)x);
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    return (VecI32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    return (VecI32)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE int8x8_t load_bytes(const uint8_t *from, int count)
{
    int32_t bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return vreinterpret_s8_s32(vdup_n_s32(bytes));
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    int8x8_t bytes = load_bytes(from, count);
    int16x8_t halves = is_signed ? vmovl_s8(bytes) : (int16x8_t)vmovl_u8((uint8x8_t)bytes);
    return (VecI32)vmovl_s16(vget_low_s16(halves));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    int16x8_t offset = vdupq_n_s16((int16_t)zero);
    int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[0]), (int32x4_t)four[1]);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[2]), (int32x4_t)four[3]);
    return (VecI8)vqmovn_high_s16(vqmovn_s16(vqaddq_s16(low, offset)), vqaddq_s16(high, offset));
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)vmaxq_s8((int8x16_t)x, vdupq_n_s8((int8_t)low));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)vminq_s8((int8x16_t)x, vdupq_n_s8((int8_t)high));
}

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? byte : byte ^ 0x80);
}

/* Without sdot, the first two bytes of every lane go in the low half and the others in the high
 * half, where widening multiplies and pairwise additions bring each lane together again. */
INLINE VecI32 dot_operand(int8x16_t words)
{
#ifdef __ARM_FEATURE_DOTPROD
    return (VecI32)words;
#else
    const uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (VecI32)vqtbl1q_s8(words, order);
#endif
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    int32_t word;
    memcpy(&word, from, sizeof word);
    return dot_operand((int8x16_t)vdupq_n_s32(word));
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    int8x8_t bytes[DOT_DEPTH];
    UNROLLED (i, DOT_DEPTH)
        bytes[i] = load_bytes(rows[least(i, depth - 1)] + at, count);
    int16x4_t low = (int16x4_t)vzip1_s8(bytes[0], bytes[1]),
              high = (int16x4_t)vzip1_s8(bytes[2], bytes[3]);
    int8x16_t words = (int8x16_t)vzip1q_s16(vcombine_s16(low, low), vcombine_s16(high, high));
    return dot_operand(is_signed ? words : veorq_s8(words, vdupq_n_s8(INT8_MIN)));
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return dot_operand(vld1q_s8(from));
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
    int8x16_t a = (int8x16_t)inputs, b = (int8x16_t)weights;
#ifdef __ARM_FEATURE_DOTPROD
    return (VecI32)vdotq_s32((int32x4_t)sum, a, b);
#else
    int32x4_t partial = vpadalq_s16((int32x4_t)sum, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return (VecI32)vpadalq_s16(partial, vmull_high_s8(a, b));
#endif
}

INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    return (VecF32)vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)vshll_n_u16(vreinterpret_u16_u8(vld1_u8(from)), 16);
}

INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    return dot(sum, dot_operand((int8x16_t)inputs), dot_operand((int8x16_t)codes));
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return sum;
}

enum { BYTE_DOT_ZERO = 128 };
