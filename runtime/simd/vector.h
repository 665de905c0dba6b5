/* Vectors of LANES 32-bit values. C's own operators work on them; an instruction set adds:
 *
 *   vacate_registers             keeps what a compiler hoists out of the outer loops from taking
 *                                the registers that a tile's sums need
 *   f32_fma                      a * b + c, rounded once; or twice, where it defines LACKS_FMA
 *   f32_at_least, f32_at_most    clamps that pass on a NaN in their first operand
 *   f32_load_part                the first `count` lanes, with 0 in the rest
 *   i32_truncate, i32_round      from float: toward zero, and to the nearest even; only
 *                                sizes up to 2^22 need be exact
 *   i32_multiply_high            a * b / 2^31, with ties upward
 *   i32_load_bytes               `count` bytes, one to a lane
 *   i8_narrow                    four vectors plus a zero point, saturated to int8, in order
 *   dot                          adds DOT_DEPTH products to each lane, exactly
 *   dot_input                    a byte as the DotInput that `dot` multiplies
 *   dot_broadcast                DOT_DEPTH inputs, the same in every lane; only on x86
 *   dot_interleave               in lane i, byte i of each of `depth` rows; any others need
 *                                weights of 0
 *   dot_weights                  int8 weights, stored as [LANES][DOT_DEPTH]
 *
 * For compressed weights, where each lane has four unsigned codes, and all have the same four
 * inputs from -127 to 127:
 *
 *   code_dot                     adds their products, for codes under 16, and up to eight times
 *   code_dot_total               the int32 sums that it has made
 *   BYTE_DOT_ZERO                128 if byte_dot takes 8-bit codes for signed, and otherwise 0
 *   f32_load_float16, f32_load_bfloat16
 *
 * No load or store needs alignment, or touches a byte outside what it is asked for. */
#pragma once

#include "simd/isa.h"

/* The most vectors that a kernel keeps in registers. */
enum { MAX_TILE = 32 };

typedef uint32_t VecU32 __attribute__((vector_size(4 * LANES)));

/* A `count` of LANES or more is a whole vector. */
INLINE VecF32 f32_load(const float *from, int count)
{
    if (count < LANES)
        return f32_load_part(from, count);
    VecF32 x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void f32_store(float *to, VecF32 x, int count)
{
    if (count >= LANES) {
        memcpy(to, &x, sizeof x);
    } else if (count > 0) {
        VecF32 part = x;
        KEEP_WHOLE(part);
        memcpy(to, &part, (size_t)count * sizeof *to);
    }
}

INLINE VecI32 i32_load(const int32_t *from)
{
    VecI32 x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void i32_store(int32_t *to, VecI32 x, int count)
{
    f32_store((float *)to, (VecF32)x, count);
}

INLINE VecF32 f32_from_i32(VecI32 x)
{
    return __builtin_convertvector(x, VecF32);
}

/* Passes on a NaN in either operand. */
INLINE VecF32 f32_maximum(VecF32 a, VecF32 b)
{
    return (VecF32)((VecI32)f32_at_least(a, b) | ~(b <= f32_splat(__builtin_inff())));
}

/* `magnitude` is positive. */
INLINE VecF32 f32_with_sign(VecF32 magnitude, VecI32 sign)
{
    return (VecF32)((VecI32)magnitude | (sign & INT32_MIN));
}

INLINE float f32_sum_lanes(VecF32 x)
{
    float lanes[LANES];
    memcpy(lanes, &x, sizeof x);
    UNROLL
    for (int half = LANES / 2; half > 0; half /= 2)
        UNROLLED (i, half)
            lanes[i] += lanes[i + half];
    return lanes[0];
}
