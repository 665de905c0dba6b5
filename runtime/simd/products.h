/* The steps of products, which differ most between x86 and NEON. x86 repeats an input in every lane
 * as it loads it, and NEON multiplies by a single lane. These are x86's; NEON's header has its own.
 *
 * For a register tile, whose sums are [rows][vectors]:
 *
 *   f32_tile_step    adds each row's input at `at`, times a column of weights
 *   dot_tile_step    the same for TILE_DEPTH DotInputs, and int8 weights as [LANES][TILE_DEPTH];
 *                    `pairs_fit` says that none is -128, so two products fit in 16 bits
 *   quad_weights     dot_weights for one half of such a step, where TILES_READ_QUADS says that it
 * is twice as deep as a dot product, so that the weights serve VNNI too turn_tile        puts
 * integer sums in the order that those steps keep them in, or back
 *
 * For a depthwise strip:
 *
 *   f32_accumulate       f32_fma, for one of many sums that a loop keeps in registers
 *   STRIP_SUMS_AT_ONCE   how many of those should take turns, so that none waits for itself
 *
 * For compressed weights:
 *
 *   code_field       `bits` bits of each byte
 *   code_less_zero   the code in the low bits of each word, less its zero point
 *   byte_dot         code_dot for 8-bit codes, with int32 sums; only where DotInput is a byte */
#pragma once

#include "shapes/tiling.h"
#include "simd/vector.h"

#ifndef __aarch64__
enum { STRIP_SUMS_AT_ONCE = 1 };

#ifdef TILES_READ_QUADS
enum { TILE_DEPTH = 2 * DOT_DEPTH };
#else
enum { TILE_DEPTH = DOT_DEPTH };

INLINE VecI32 quad_weights(const int8_t *from, int half)
{
    (void)half;
    return dot_weights(from);
}
#endif

INLINE VecF32 f32_accumulate(VecF32 a, VecF32 b, VecF32 sum)
{
    return f32_fma(a, b, sum);
}

/* `row` plus an offset in bytes. In WebAssembly a tile's rows share the first one's base address,
 * so that those at a constant distance from it cost no addition. */
INLINE const void *along_row(const void *row, const void *first_row, size_t offset)
{
#ifdef __wasm__
    const char *base = (const char *)first_row + offset;
    BASE_ADDRESS(base);
    return base + ((const char *)row - (const char *)first_row);
#else
    (void)first_row;
    return (const char *)row + offset;
#endif
}

INLINE void f32_tile_step(VecF32 *sums, int rows, int vectors, const float *const *inputs,
                          size_t at, const VecF32 *column)
{
    UNROLLED (row, rows) {
        VecF32 x = f32_splat(*(const float *)along_row(inputs[row], inputs[0], at * sizeof(float)));
        UNROLLED (v, vectors)
            sums[row * vectors + v] = f32_fma(x, column[v], sums[row * vectors + v]);
    }
}

INLINE void dot_tile_step(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                          size_t at, const int8_t *const *weights, int pairs_fit)
{
    (void)pairs_fit;
    UNROLLED (half, (int)TILE_DEPTH / (int)DOT_DEPTH) {
        /* A single row loads each weight as it needs it, or its many sums would be spilled. */
        VecI32 column[MAX_TILE_VECTORS];
        UNROLLED (v, rows > 1 ? vectors : 0)
            column[v] = quad_weights(weights[v], half);
        UNROLLED (row, rows) {
            const DotInput *input =
                (const DotInput *)along_row(inputs[row], inputs[0], at * sizeof *input);
            VecI32 x = dot_broadcast(input + (size_t)half * DOT_DEPTH);
            UNROLLED (v, vectors)
                sums[row * vectors + v] =
                    dot(sums[row * vectors + v], x,
                        rows > 1 ? column[v] : quad_weights(weights[v], half));
        }
    }
}

/* The order stays. But gcc 12 copies every sum on every step of some tiles, unless it takes those
 * after the loop for new values. */
INLINE void turn_tile(VecI32 *sums, int rows, int vectors)
{
#if defined(INGOT_EMULATED_ISA) || defined(__wasm__)
    (void)sums, (void)rows, (void)vectors;
#else
    UNROLLED (i, rows * vectors)
        __asm__("" : "+v"(sums[i]));
#endif
}

INLINE VecI32 code_field(VecI32 words, int shift, int bits)
{
    return (VecI32)((VecU32)words >> shift & ((1U << bits) - 1) * 0x01010101);
}

INLINE VecF32 code_less_zero(VecI32 words, int mask, VecF32 zeros, int are_whole)
{
    (void)are_whole;
    return f32_from_i32(words & mask) - zeros;
}

INLINE VecI32 byte_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    return code_dot(sum, codes, inputs);
}
#endif
