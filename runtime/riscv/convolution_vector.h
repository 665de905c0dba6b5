/* A vector holds one weight of each of 16 filters. It is widened once, and multiplied by a byte of
 * each pixel, which the scalar side loads meanwhile. So no sum is ever reduced across lanes, which
 * is slow on real cores. */
#pragma once

#include "riscv/convolution.h"
#include "riscv/narrow_vector.h"

/* clang-format off */
/* Loads the weights of a whole trip ahead of their use. */
#define LOAD_WEIGHTS                                                       \
    "vle8.v v0, (%[weights])\n add %[weights], %[weights], %[count]\n"     \
    "vle8.v v1, (%[weights])\n add %[weights], %[weights], %[count]\n"     \
    "vle8.v v2, (%[weights])\n add %[weights], %[weights], %[count]\n"     \
    "vle8.v v3, (%[weights])\n add %[weights], %[weights], %[count]\n"

#define TILE_STEP(k, widened)               \
    "vsext.vf2 " widened ", v" k "\n"       \
    "lb t0, " k "(%[first])\n"              \
    "lb t1, " k "(%[second])\n"             \
    "vwmacc.vx v8, t0, " widened "\n"       \
    "lb t0, " k "(%[third])\n"              \
    "vwmacc.vx v12, t1, " widened "\n"      \
    "lb t1, " k "(%[fourth])\n"             \
    "vwmacc.vx v16, t0, " widened "\n"      \
    "vwmacc.vx v20, t1, " widened "\n"

#define PIXEL_STEP(k, widened)              \
    "lb t0, " k "(%[window])\n"             \
    "vsext.vf2 " widened ", v" k "\n"       \
    "vwmacc.vx v8, t0, " widened "\n"

#define STORE_SUMS(vector) "vse32.v " vector ", (%[sums])\n addi %[sums], %[sums], %[row]\n"

SHARED void multiply_tile(const int8_t *windows, int depth, const int8_t *weights,
                          const int32_t *bias, int32_t *sums, int count)
{
    const int8_t *end = windows + depth, *second = end, *third = second + depth,
                 *fourth = third + depth;
    __asm__ volatile(
        "vsetvli zero, %[count], e16, m2, ta, ma\n"
        "vle32.v v8, (%[bias])\n"
        "vmv4r.v v12, v8\n"
        "vmv4r.v v16, v8\n"
        "vmv4r.v v20, v8\n"
        "1:\n"
        LOAD_WEIGHTS
        TILE_STEP("0", "v4") TILE_STEP("1", "v6") TILE_STEP("2", "v4") TILE_STEP("3", "v6")
        "addi %[first], %[first], 4\n"
        "addi %[second], %[second], 4\n"
        "addi %[third], %[third], 4\n"
        "addi %[fourth], %[fourth], 4\n"
        "bne %[first], %[end], 1b\n"
        STORE_SUMS("v8") STORE_SUMS("v12") STORE_SUMS("v16")
        "vse32.v v20, (%[sums])"
        : [first] "+&r"(windows), [second] "+&r"(second), [third] "+&r"(third),
          [fourth] "+&r"(fourth), [weights] "+&r"(weights), [sums] "+&r"(sums)
        : [end] "r"(end), [count] "r"(count), [bias] "r"(bias),
          [row] "i"(BLOCK_LANES * sizeof *sums)
        : "t0", "t1", VECTOR_STATE);
}

SHARED void multiply_pixel(const int8_t *window, int depth, const int8_t *weights,
                           const int32_t *bias, int32_t *sums, int count)
{
    const int8_t *end = window + depth;
    __asm__ volatile(
        "vsetvli zero, %[count], e16, m2, ta, ma\n"
        "vle32.v v8, (%[bias])\n"
        "1:\n"
        LOAD_WEIGHTS
        PIXEL_STEP("0", "v4") PIXEL_STEP("1", "v6") PIXEL_STEP("2", "v4") PIXEL_STEP("3", "v6")
        "addi %[window], %[window], 4\n"
        "bne %[window], %[end], 1b\n"
        "vse32.v v8, (%[sums])"
        : [window] "+&r"(window), [weights] "+&r"(weights)
        : [end] "r"(end), [count] "r"(count), [bias] "r"(bias), [sums] "r"(sums)
        : "t0", VECTOR_STATE);
}
/* clang-format on */
