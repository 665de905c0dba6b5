/* The integer products of NEON with sdot. simd/vector.h and simd/products.h describe these
 * functions. */
#pragma once

#include "simd/neon_has_dot.h"

#include "simd/neon_base.h"

enum { TILE_DEPTH = DOT_DEPTH, BYTE_DOT_ZERO = 128 };

INLINE void dot_tile_step(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                          size_t at, const int8_t *const *weights, int pairs_fit)
{
    (void)pairs_fit;
    const int batch = rows_at_once(rows, vectors);
    VecI32 column[MAX_TILE_VECTORS];
    UNROLLED (v, vectors)
        column[v] = dot_weights(weights[v]);
    float x[MAX_TILE_ROWS];
    UNROLLED (row, rows) {
        UNROLLED (i, row % batch ? 0 : least(batch, rows - row))
            x[row + i] = load_word(inputs[row + i] + at, DOT_DEPTH);
        UNROLLED (v, vectors)
            sums[row * vectors + v] = dot_word(sums[row * vectors + v], column[v], x[row]);
    }
}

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
    return code_dot(sum, codes, inputs);
}

INLINE void turn_tile(VecI32 *sums, int rows, int vectors)
{
    (void)sums, (void)rows, (void)vectors;
}
