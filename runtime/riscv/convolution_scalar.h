/* A tile is four pixels by four filters, which makes 8 loads for 16 products. */
#pragma once

#include "riscv/convolution.h"
#include "riscv/narrow_scalar.h"

/* That takes every register, so it is assembly. The sums of filter 0 are in t0 to t3, and so on;
 * the pixels' bytes are in s9, s10, s11 and s0, and a weight in a5. No result is used by the very
 * next instruction, so a core that takes two cycles to load or to multiply never waits. */
/* clang-format off */
#define TILE_FILTER(first, second, third, fourth, next) \
    "mul a6, s9, a5\n"                                  \
    "mul a7, s10, a5\n"                                 \
    "add " first ", " first ", a6\n"                    \
    "mul a6, s11, a5\n"                                 \
    "add " second ", " second ", a7\n"                  \
    "mul a7, s0, a5\n"                                  \
    next                                                \
    "add " third ", " third ", a6\n"                    \
    "add " fourth ", " fourth ", a7\n"

#define TILE_STEP(k)                                                    \
    "lb a5, 4 * " k "(a4)\n"                                            \
    "lb s9, " k "(a0)\n"                                                \
    "lb s10, " k "(a1)\n"                                               \
    "lb s11, " k "(a2)\n"                                               \
    "lb s0, " k "(a3)\n"                                                \
    TILE_FILTER("t0", "t1", "t2", "t3", "lb a5, 4 * " k " + 1(a4)\n")   \
    TILE_FILTER("t4", "t5", "t6", "ra", "lb a5, 4 * " k " + 2(a4)\n")   \
    TILE_FILTER("s1", "s2", "s3", "s4", "lb a5, 4 * " k " + 3(a4)\n")   \
    TILE_FILTER("s5", "s6", "s7", "s8", "")

/* Loads or stores the four sums of each filter. Those of a pixel start `row` bytes after the last. */
#define TILE_SUMS(access, base, row)                                                          \
    TILE_COLUMN(access, base, row, "0", "t0", "t1", "t2", "t3")                               \
    TILE_COLUMN(access, base, row, "4", "t4", "t5", "t6", "ra")                               \
    TILE_COLUMN(access, base, row, "8", "s1", "s2", "s3", "s4")                               \
    TILE_COLUMN(access, base, row, "12", "s5", "s6", "s7", "s8")

#define TILE_COLUMN(access, base, row, at, first, second, third, fourth) \
    access " " first ", " at "(" base ")\n"                              \
    access " " second ", " at " + " row "(" base ")\n"                   \
    access " " third ", " at " + 2 * " row "(" base ")\n"                \
    access " " fourth ", " at " + 3 * " row "(" base ")\n"

/* It saves s0 by itself, since that may be the frame pointer. Returns the next panel. */
INLINE const int8_t *multiply_panel(const int8_t *windows, int depth, const int8_t *weights,
                                    const int32_t *bias, int32_t *sums)
{
    register const int8_t *a0 __asm__("a0") = windows;
    register int a1 __asm__("a1") = depth;
    register const int32_t *a2 __asm__("a2") = bias;
    register int32_t *a3 __asm__("a3") = sums;
    register const int8_t *a4 __asm__("a4") = weights;
    __asm__ volatile(
        "addi sp, sp, -16\n"
        "sw s0, 0(sp)\n"
        "sw a3, 4(sp)\n"
        TILE_SUMS("lw", "a2", "0")
        "add a5, a0, a1\n"
        "add a2, a5, a1\n"
        "add a3, a2, a1\n"
        "mv a1, a5\n"
        "sw a5, 8(sp)\n" /* where the first window ends */
        "1:\n"
        TILE_STEP("0") TILE_STEP("1") TILE_STEP("2") TILE_STEP("3")
        "lw a5, 8(sp)\n"
        "addi a0, a0, 4\n"
        "addi a1, a1, 4\n"
        "addi a2, a2, 4\n"
        "addi a3, a3, 4\n"
        "addi a4, a4, 16\n"
        "bne a0, a5, 1b\n"
        "lw a3, 4(sp)\n"
        "lw s0, 0(sp)\n"
        TILE_SUMS("sw", "a3", "%[row]")
        "addi sp, sp, 16"
        : "+r"(a0), "+r"(a1), "+r"(a2), "+r"(a3), "+r"(a4)
        : [row] "i"(BLOCK_LANES * sizeof *sums)
        : "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "ra", "s1", "s2", "s3", "s4",
          "s5", "s6", "s7", "s8", "s9", "s10", "s11", "memory");
    return a4;
}
/* clang-format on */

SHARED void multiply_tile(const int8_t *windows, int depth, const int8_t *weights,
                          const int32_t *bias, int32_t *sums, int count)
{
    for (int first = 0; first < count; first += PANEL_FILTERS)
        weights = multiply_panel(windows, depth, weights, bias + first, sums + first);
}

SHARED void multiply_pixel(const int8_t *window, int depth, const int8_t *weights,
                           const int32_t *bias, int32_t *sums, int count)
{
    for (int first = 0; first < count; first += PANEL_FILTERS) {
        uint32_t panel[PANEL_FILTERS];
        UNROLLED (i, PANEL_FILTERS)
            panel[i] = (uint32_t)bias[first + i];
        const int8_t *input = window;
        do {
            UNROLLED (k, TILE_DEPTH) {
                UNROLLED (i, PANEL_FILTERS)
                    panel[i] += (uint32_t)(input[k] * weights[k * PANEL_FILTERS + i]);
                UNROLLED (i, PANEL_FILTERS)
                    OPAQUE(panel[i]); /* or all the loads would come first, and spill */
            }
            input += TILE_DEPTH;
            weights += TILE_DEPTH * PANEL_FILTERS;
        } while (input != window + depth);
        UNROLLED (i, PANEL_FILTERS)
            sums[first + i] = (int32_t)panel[i];
    }
}
