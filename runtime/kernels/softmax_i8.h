/* TensorFlow Lite's fixed-point softmax of 8-bit logits. `exponentials` is indexed by the distance
 * from the row's maximum. */
#pragma once

#include "shapes/softmax_i8.h"
#include "simd/compiler.h"

INLINE int64_t high_product(int64_t a, int64_t b)
{
    return (a * b + (1 << 30)) >> 31;
}

INLINE int64_t saturated(int64_t x)
{
    return x > INT32_MAX ? INT32_MAX : x;
}

/* `x` is not 0. */
#ifdef __GNUC__
#define ZEROS_ABOVE(x) __builtin_clz(x)
#else
#define ZEROS_ABOVE(x) count_zeros_above(x)

INLINE int count_zeros_above(uint32_t x)
{
    int count = 0;
    for (; x < 0x80000000; x <<= 1)
        count++;
    return count;
}
#endif

/* 1 / (2 * half), for half in [1/2, 1), by three steps of Newton's method. */
INLINE int64_t fixed_reciprocal(int64_t half)
{
    int64_t estimate = 1515870810 + high_product(half, -1010580540);
    for (int step = 0; step < 3; step++)
        estimate += 4 * high_product(estimate, (1 << 29) - high_product(half, estimate));
    return saturated(2 * estimate);
}

INLINE void softmax_i8(const SoftmaxI8 *shape, const void *input, const int32_t *exponentials,
                       void *output, int first, int last)
{
    for (size_t row = first; row < (size_t)last; row++) {
        const uint8_t *from = (const uint8_t *)input + row * shape->width;
        uint8_t *to = (uint8_t *)output + row * shape->width;
        int top = 0;
        for (int i = 0; i < shape->width; i++)
            top = most(top, from[i] ^ shape->input_flip);
        uint32_t total = 0;
        for (int i = 0; i < shape->width; i++)
            total += ((uint32_t)exponentials[top - (from[i] ^ shape->input_flip)] + 2048) >> 12;
        int headroom = ZEROS_ABOVE(total), shift = 35 - headroom;
        int64_t reciprocal = fixed_reciprocal(total << headroom >> 1);
        for (int i = 0; i < shape->width; i++) {
            int64_t share =
                high_product(reciprocal, exponentials[top - (from[i] ^ shape->input_flip)]);
            int steps = (int)((share + ((int64_t)1 << (shift - 1))) >> shift);
            to[i] = (uint8_t)(least(steps, UINT8_MAX) ^ shape->output_flip);
        }
    }
}
