/* The integer products of plain NEON. simd/vector.h and simd/products.h describe these functions.
 */
#pragma once

#include "simd/neon_base.h"

enum { TILE_DEPTH = DOT_DEPTH, BYTE_DOT_ZERO = 128 };

/* As dot_operand, for the same word in every lane. */
INLINE VecI32 spread_word(float word)
{
    VecI8 order = {0, 1, 0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3};
    __asm__("" : "+w"(order));
    VecI32 spread;
    __asm__("tbl %0.16b, {%1.16b}, %2.16b" : "=w"(spread) : "w"(word), "w"(order));
    return spread;
}

INLINE VecI32 multiply_half(VecI32 a, VecI32 b, int is_high)
{
    VecI32 products;
    if (is_high)
        __asm__ volatile("smull2 %0.8h, %1.16b, %2.16b" : "=w"(products) : "w"(a), "w"(b));
    else
        __asm__ volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products) : "w"(a), "w"(b));
    return products;
}

INLINE VecI32 add_pairs(VecI32 sum, VecI32 products)
{
    __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(products));
    return sum;
}

INLINE VecI32 add_high_half(VecI32 products, VecI32 a, VecI32 b)
{
    __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+&w"(products) : "w"(a), "w"(b));
    return products;
}

/* Each sum takes three or four instructions, and each of those comes LAG sums after the one whose
 * result it needs. So none waits, even on a core that runs in order. */
INLINE void dot_tile_step(VecI32 *sums, int rows, int vectors, const uint8_t *const *inputs,
                          size_t at, const int8_t *const *weights, int pairs_fit)
{
    enum { LAG = 2, OTHER_REGISTERS = 7 };
    const int count = rows * vectors,
              batch = most(rows_at_once(rows, vectors) - OTHER_REGISTERS, 1);
    VecI32 column[MAX_TILE_VECTORS], x[MAX_TILE_ROWS], low[VECTOR_REGISTERS],
        high[VECTOR_REGISTERS];
    UNROLLED (v, vectors)
        column[v] = dot_weights(weights[v]);
    UNROLLED (i, count + 2 * LAG) {
        const int row = i / vectors, second = i - LAG, third = i - 2 * LAG;
        UNROLLED (r, i % (batch * vectors) ? 0 : least(batch, rows - row))
            x[row + r] = spread_word(load_word(inputs[row + r] + at, DOT_DEPTH));
        if (i < count)
            low[i] = multiply_half(x[row], column[i % vectors], 0);
        if (second >= 0 && second < count) {
            VecI32 a = x[second / vectors], b = column[second % vectors];
            if (!pairs_fit)
                sums[second] = add_pairs(sums[second], low[second]);
            high[second] = pairs_fit ? add_high_half(low[second], a, b) : multiply_half(a, b, 1);
        }
        if (third >= 0)
            sums[third] = add_pairs(sums[third], high[third]);
    }
}

/* The sums have 16 bits: 8 * 2 * 15 * 127 fits. */
INLINE VecI32 code_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    int8x16_t a = (int8x16_t)dot_operand((int8x16_t)codes),
              b = (int8x16_t)spread_word(((VecF32)inputs)[0]);
    return (VecI32)vmlal_high_s8(vmlal_s8((int16x8_t)sum, vget_low_s8(a), vget_low_s8(b)), a, b);
}

INLINE VecI32 code_dot_total(VecI32 sum)
{
    return (VecI32)vpaddlq_s16((int16x8_t)sum);
}

/* No input is -128, so two products fit in 16 bits. */
INLINE VecI32 byte_dot(VecI32 sum, VecI32 codes, VecI32 inputs)
{
    return (VecI32)vpadalq_s16((int32x4_t)sum, (int16x8_t)code_dot((VecI32){0}, codes, inputs));
}

INLINE void turn_tile(VecI32 *sums, int rows, int vectors)
{
    (void)sums, (void)rows, (void)vectors;
}
