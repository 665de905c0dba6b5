/* A vector holds 16 channels, or all of them where there are fewer. */
#pragma once

#include "riscv/depthwise.h"
#include "riscv/narrow_vector.h"

INLINE int block_channels(const WindowShape *shape)
{
    return least(BLOCK_LANES, shape->filters);
}

/* clang-format off */
INLINE void sum_block(const Stretch *stretch, int offset, const int8_t *weights,
                      const int32_t *bias, int zero, int32_t *sums, int channels)
{
    const Tap *tap = stretch->taps, *end = tap + stretch->count;
    __asm__ volatile(
        "vsetvli zero, %[channels], e16, m2, ta, ma\n"
        "vle32.v v8, (%[bias])\n"
        "beq %[tap], %[end], 2f\n"
        "1: lw t0, 0(%[tap])\n" /* its input */
        "lw t1, 4(%[tap])\n"    /* and the place of its weights */
        "add t0, t0, %[offset]\n"
        "add t1, t1, %[weights]\n"
        "vle8.v v0, (t0)\n"
        "vle8.v v1, (t1)\n"
        "addi %[tap], %[tap], 8\n"
        "vsext.vf2 v2, v0\n"
        "vsext.vf2 v4, v1\n"
        "vsub.vx v2, v2, %[zero]\n"
        "vwmacc.vv v8, v2, v4\n"
        "bne %[tap], %[end], 1b\n"
        "2: vse32.v v8, (%[sums])"
        : [tap] "+&r"(tap)
        : [end] "r"(end), [offset] "r"(offset), [weights] "r"(weights), [bias] "r"(bias),
          [zero] "r"(zero), [sums] "r"(sums), [channels] "r"(channels)
        : "t0", "t1", VECTOR_STATE);
}
/* clang-format on */
