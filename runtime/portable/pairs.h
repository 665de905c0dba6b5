/* The inner loops of an 8-bit product, which takes two pixels at a time. Inputs and weights are
 * made unsigned, and a staged pair takes four bytes for each step of depth. */
#pragma once

#include "simd/isa.h"

enum { STEP_DEPTH = 8, GROUP_FILTERS = 8 };

#if INGOT_HAS_VECTORS

/* Each pixel is staged in 16 bits, for the dot products that compilers know. gcc -O2 makes vectors
 * only of a loop that it can see to be a whole number of them. */
enum { VECTOR_DEPTH = 16 };

INLINE uint32_t widen_window(int16_t *restrict staged, const int8_t *restrict window, int count)
{
    int32_t total = 0;
    for (int at = 0; at < count; at += STEP_DEPTH, staged += STEP_DEPTH, window += STEP_DEPTH)
        for (int i = 0; i < STEP_DEPTH; i++) {
            staged[i] = (int16_t)(window[i] + 128);
            total += staged[i];
        }
    return (uint32_t)total;
}

/* Also gives each pixel's sum of its staged values. */
SHARED void pair_up(uint32_t *staged, const int8_t *a, const int8_t *b, int count, uint32_t *totals)
{
    totals[0] = widen_window((int16_t *)staged, a, count);
    totals[1] = widen_window((int16_t *)staged + count, b, count);
}

/* Adds to sums[0] and sums[GROUP_FILTERS]. */
INLINE void multiply_pair(const uint32_t *staged, const uint8_t *weights, int depth, uint32_t *sums)
{
    const int16_t *a = (const int16_t *)staged, *b = a + depth;
    uint32_t first = 0, second = 0;
    size_t whole = (size_t)depth / VECTOR_DEPTH * VECTOR_DEPTH;
    for (size_t i = 0; i < whole; i++) {
        first += (uint32_t)(a[i] * (int16_t)weights[i]);
        second += (uint32_t)(b[i] * (int16_t)weights[i]);
    }
    if (whole < (size_t)depth)
        for (size_t i = 0; i < STEP_DEPTH; i++) {
            first += (uint32_t)(a[whole + i] * (int16_t)weights[whole + i]);
            second += (uint32_t)(b[whole + i] * (int16_t)weights[whole + i]);
        }
    sums[0] += first;
    sums[GROUP_FILTERS] += second;
}

/* A lone pixel is not staged. */
SHARED uint32_t multiply_alone(const uint8_t *input, const uint8_t *weights, int depth)
{
    uint32_t sum = 0;
    size_t whole = (size_t)depth / VECTOR_DEPTH * VECTOR_DEPTH;
    for (size_t i = 0; i < whole; i++)
        sum += (uint32_t)((uint8_t)(input[i] ^ 128) * weights[i]);
    for (size_t i = whole; i < (size_t)depth; i++)
        sum += (input[i] ^ 128U) * weights[i];
    return sum;
}

#else

/* The two pixels share each multiplication, since their products fit the halves of a word. The sum
 * of the words and the sum of their upper halves then give both pixels' sums. */
SHARED void pair_up(uint32_t *staged, const int8_t *a, const int8_t *b, int count, uint32_t *totals)
{
    uint32_t both = 0, upper = 0;
    for (int i = count - 1; i >= 0; i--) {
        uint32_t second = (uint32_t)(b[i] + 128), pair = (uint32_t)(a[i] + 128) + (second << 16);
        staged[i] = pair;
        both += pair;
        upper += second;
    }
    totals[0] = both - (upper << 16);
    totals[1] = upper;
}

SHARED void multiply_pair(const uint32_t *staged, const uint8_t *weights, int depth, uint32_t *sums)
{
    uint32_t both = 0, upper = 0;
    for (const uint8_t *end = weights + depth; weights != end;) {
        UNROLLED (i, STEP_DEPTH) {
            uint32_t products = staged[i] * weights[i];
            both += products;
            upper += products >> 16;
            OPAQUE(both); /* reordering the sums would take more than the eight registers */
            OPAQUE(upper);
        }
        staged += STEP_DEPTH;
        weights += STEP_DEPTH;
    }
    sums[0] += both - (upper << 16);
    sums[GROUP_FILTERS] += upper;
}

SHARED uint32_t multiply_alone(const uint8_t *input, const uint8_t *weights, int depth)
{
    uint32_t sum = 0;
    for (const uint8_t *end = weights + depth; weights != end;) {
        UNROLLED (i, STEP_DEPTH) {
            sum += (input[i] ^ 128U) * weights[i];
            OPAQUE(sum);
        }
        input += STEP_DEPTH;
        weights += STEP_DEPTH;
    }
    return sum;
}

#endif
