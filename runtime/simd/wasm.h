/* WebAssembly's 128-bit SIMD, without the relaxed instructions, whose results depend on the
 * processor. An engine compiles this again, so each function is chosen for what that gives on both
 * x86-64 and Arm. simd/vector.h describes them. */
#pragma once

#if !defined(__wasm_simd128__)
#error "this code is for wasm: build it with clang --target=wasm32-wasi -msimd128, or with emcc"
#endif

#include <wasm_simd128.h>

#include "simd/compiler.h"

#define LACKS_FMA

enum { LANES = 4, DOT_DEPTH = 2, BYTE_DOT_ZERO = 0 };

typedef float VecF32 __attribute__((vector_size(16)));
typedef int32_t VecI32 __attribute__((vector_size(16)));
typedef int8_t VecI8 __attribute__((vector_size(16)));

/* The only dot product is of 16-bit operands. */
typedef int16_t DotInput;

/* The engine chooses the registers. */
INLINE void vacate_registers(void)
{
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32){x, x, x, x};
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return a * b + c;
}

/* On x86-64, pmax and pmin are one instruction, where max and min are eight. */
INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)wasm_f32x4_pmax((v128_t)x, (v128_t)low);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)wasm_f32x4_pmin((v128_t)x, (v128_t)high);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    return (VecF32){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

/* The conversion instruction takes seven on x86-64. An addition leaves the whole number in a
 * float's lowest bits instead. That is exact up to 2^22, and anything larger stays larger, which is
 * all that narrowing needs. A NaN counts as the least. */
INLINE VecI32 i32_round(VecF32 x)
{
    const VecF32 rounder = f32_splat(0x1.8p23F);
    return (VecI32)(f32_at_least(f32_splat(-0x1p22F), x) + rounder) - (VecI32)rounder;
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return i32_round((VecF32)wasm_f32x4_trunc((v128_t)x));
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    return wasm_i32x4_max(a, b);
}

INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    v128_t half = wasm_i64x2_splat(1 << 30);
    v128_t low = wasm_i64x2_shl(wasm_i64x2_add(wasm_i64x2_extmul_low_i32x4(a, b), half), 1);
    v128_t high = wasm_i64x2_shl(wasm_i64x2_add(wasm_i64x2_extmul_high_i32x4(a, b), half), 1);
    return wasm_i32x4_shuffle(low, high, 1, 3, 5, 7);
}

INLINE v128_t load_bytes(const uint8_t *from, int count)
{
    if (count == LANES)
        return wasm_v128_load32_zero(from);
    int32_t bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return (VecI32){bytes, 0, 0, 0};
}

INLINE v128_t widen_bytes(v128_t bytes, int is_signed)
{
    return is_signed ? wasm_i16x8_extend_low_i8x16(bytes) : wasm_u16x8_extend_low_u8x16(bytes);
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    return wasm_i32x4_extend_low_i16x8(widen_bytes(load_bytes(from, count), is_signed));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    v128_t offset = wasm_i16x8_splat((int16_t)zero);
    v128_t low = wasm_i16x8_add_sat(wasm_i16x8_narrow_i32x4(four[0], four[1]), offset);
    v128_t high = wasm_i16x8_add_sat(wasm_i16x8_narrow_i32x4(four[2], four[3]), offset);
    return (VecI8)wasm_i8x16_narrow_i16x8(low, high);
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)wasm_i8x16_max((v128_t)x, wasm_i8x16_splat((int8_t)low));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)wasm_i8x16_min((v128_t)x, wasm_i8x16_splat((int8_t)high));
}

/* Scaling makes an infinity of the largest exponent. A subnormal number is read as the last bits of
 * one half, since arithmetic on one is slow. */
INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    VecI32 bits = wasm_i32x4_load16x4(from), size = bits & 0x7fff;
    VecF32 normal = (VecF32)((size << 13) + (224 << 23)) * 0x1p-112F;
    VecF32 subnormal = (VecF32)(size | (VecI32)f32_splat(0.5F)) - 0.5F;
    return (VecF32)(wasm_v128_bitselect((v128_t)normal, (v128_t)subnormal, size > 0x3ff) |
                    (bits & INT32_MIN));
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)wasm_i32x4_shl(wasm_u32x4_load16x4(from), 16);
}

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? (int8_t)byte : byte);
}

INLINE VecI32 dot_broadcast(const DotInput *from)
{
    return wasm_v128_load32_splat(from);
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    v128_t first = load_bytes(rows[0] + at, count);
    v128_t second = depth > 1 ? load_bytes(rows[1] + at, count) : first;
    return widen_bytes(
        wasm_i8x16_shuffle(first, second, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        is_signed);
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return wasm_i16x8_load8x8(from);
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
    return wasm_i32x4_add(sum, wasm_i32x4_dot_i16x8(inputs, weights));
}

/* Takes the even bytes, and then the odd ones. */
INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    sum = dot(sum, wasm_i16x8_shr(wasm_i16x8_shl(inputs, 8), 8), codes & 0x00ff00ff);
    return dot(sum, wasm_i16x8_shr(inputs, 8), wasm_u16x8_shr(codes, 8));
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return sum;
}
