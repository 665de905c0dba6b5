/* The integer products of NEON with its int8 matrix instructions. simd/vector.h and
 * simd/products.h describe these functions.
 *
 * smmla multiplies two rows of eight inputs by two filters of eight weights. So while a tile is
 * summed, its rows go in pairs: a vector of the upper row holds both rows' first two filters, and
 * that of the lower row holds their other two. */
#pragma once

#include "processor/neon_i8mm.h"
#include "simd/neon_has_dot.h"

#include "simd/neon_base.h"

enum { TILE_DEPTH = 8, BYTE_DOT_ZERO = 0 };

INLINE void turn_tile(VecI32 *sums, int rows, int vectors)
{
    UNROLLED (pair, rows / 2)
        UNROLLED (v, vectors) {
            const int i = 2 * pair * vectors + v;
            int64x2_t upper = (int64x2_t)sums[i], lower = (int64x2_t)sums[i + vectors];
            sums[i] = (VecI32)vzip1q_s64(upper, lower);
            sums[i + vectors] = (VecI32)vzip2q_s64(upper, lower);
        }
}

INLINE int8x8_t load_eight(const uint8_t *from)
{
    return vld1_s8((const int8_t *)from);
}

INLINE VecI32 multiply_matrices(VecI32 sum, int8x16_t inputs, int8x16_t weights)
{
    __asm__ volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(inputs), "w"(weights));
    return sum;
}

/* A last odd row is paired with zeros, once above and once below them, so its sums stay in order.
 */
INLINE void dot_tile_step(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                          size_t at, const int8_t *const *weights, int pairs_fit)
{
    (void)pairs_fit;
    int8x16_t pairs[MAX_TILE_ROWS / 2], last[2];
    UNROLLED (pair, rows / 2)
        pairs[pair] = vcombine_s8(load_eight(inputs[2 * (size_t)pair] + at),
                                  load_eight(inputs[2 * (size_t)pair + 1] + at));
    last[0] = vcombine_s8(load_eight(inputs[rows - 1] + at), vdup_n_s8(0));
    last[1] = vextq_s8(last[0], last[0], TILE_DEPTH);
    UNROLLED (v, vectors) {
        const int8x16_t filters[2] = {vld1q_s8(weights[v]), vld1q_s8(weights[v] + sizeof(VecI8))};
        UNROLLED (half, 2) {
            UNROLLED (pair, rows / 2) {
                const int i = (2 * pair + half) * vectors + v;
                sums[i] = multiply_matrices(sums[i], pairs[pair], filters[half]);
            }
            const int i = (rows - 1) * vectors + v;
            if (rows % 2)
                sums[i] = multiply_matrices(sums[i], last[half], filters[half]);
        }
    }
}

/* Codes lie in words, as sdot wants them. Pairing them for smmla would cost most of its gain. */
INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    return dot_word(sum, codes, ((VecF32)inputs)[0]);
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return sum;
}

INLINE VecI32 byte_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    __asm__ volatile("usdot %0.4s, %1.16b, %2.4b[0]"
                     : "+w"(sum)
                     : "w"(codes), "w"(((VecF32)inputs)[0]));
    return sum;
}
