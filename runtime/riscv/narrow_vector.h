/* Rounds a pixel at a time. With ties upward, vsmul is TensorFlow Lite's doubling multiplication.
 * The shift after it takes ties away from zero, so a negative value first loses 1. */
#pragma once

#include "riscv/narrow.h"

/* From int16 steps in v2 to bytes at `output`. Only the lowest byte of each is kept, so it serves
 * uint8 too. */
#define STORE_STEPS                        \
    "vmax.vx v2, v2, %[low]\n"             \
    "vmin.vx v2, v2, %[high]\n"            \
    "vsetvli zero, zero, e8, m1, ta, ma\n" \
    "vnsrl.wi v1, v2, 0\n"                 \
    "vadd.vx v1, v1, %[zero]\n"            \
    "vse8.v v1, (%[output])\n"

/* clang-format off */
INLINE void round_block(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                        int8_t *output, int pixels, int count)
{
    __asm__ volatile(
        "csrwi vxrm, 0\n"
        "vsetvli zero, %[count], e32, m4, ta, ma\n"
        "vlseg2e32.v v8, (%[scales])\n" /* the multipliers, and in v12 the shifts */
        "vmax.vx v16, v12, zero\n"      /* to the left */
        "vsub.vv v20, v16, v12\n"       /* to the right */
        "vsra.vi v12, v12, 31\n"        /* -1 where that is not 0 */
        "vsetvli zero, zero, e16, m2, ta, ma\n"
        "vnsrl.wi v6, v20, 0\n"
        "1: vsetvli zero, zero, e32, m4, ta, mu\n"
        "vle32.v v24, (%[sums])\n"
        "addi %[sums], %[sums], %[step]\n"
        "addi %[pixels], %[pixels], -1\n"
        "vsll.vv v24, v24, v16\n"
        "vsmul.vv v24, v24, v8\n"
        "vmslt.vx v0, v24, zero\n"
        "vadd.vv v24, v24, v12, v0.t\n"
        "vsetvli zero, zero, e16, m2, ta, ma\n"
        "vnclip.wv v2, v24, v6\n"
        STORE_STEPS
        "add %[output], %[output], %[stride]\n"
        "bnez %[pixels], 1b"
        : [sums] "+&r"(sums), [output] "+&r"(output), [pixels] "+&r"(pixels)
        : [count] "r"(count), [scales] "r"(scales), [stride] "r"(to->stride), [zero] "r"(to->zero),
          [low] "r"(to->low - to->zero), [high] "r"(to->high - to->zero),
          [step] "i"(BLOCK_LANES * sizeof *sums)
        : VECTOR_STATE);
}

/* The estimate of rescale_float, with 12 bits of fraction. If any lane is near a tie, or has a
 * scale or a sum out of its range, the pixel is done again in C. */
SHARED void round_as_floats(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                            int8_t *output, int count)
{
    int doubtful;
    __asm__ volatile(
        "csrwi vxrm, 0\n"
        "vsetvli zero, %[count], e32, m4, ta, ma\n"
        "vlseg2e32.v v8, (%[scales])\n" /* the mantissas, and in v12 the shifts */
        "vle32.v v16, (%[sums])\n"
        "li t0, 30\n"
        "vsll.vi v8, v8, 7\n"
        "vsub.vx v12, v12, t0\n"
        "vmsltu.vx v0, v12, t0\n" /* v0 has the lanes that are certain */
        "li t0, (1 << 24) - 1\n"
        "vadd.vx v20, v16, t0\n"
        "add t0, t0, t0\n"
        "vmsleu.vx v1, v20, t0\n"
        "vmand.mm v0, v0, v1\n"
        "vsll.vi v16, v16, 6\n"
        "vsmul.vv v16, v16, v8\n"
        "li t0, (1 << 11) + 2\n"
        "vsra.vv v16, v16, v12\n"
        "vadd.vx v16, v16, t0\n"
        "li t0, (1 << 12) - 4\n"
        "vand.vx v20, v16, t0\n"
        "vmsne.vi v1, v20, 0\n"
        "vmnand.mm v0, v0, v1\n"
        "vfirst.m %[doubtful], v0\n"
        "vsra.vi v16, v16, 12\n"
        "vsetvli zero, zero, e16, m2, ta, ma\n"
        "vnclip.wi v2, v16, 0\n"
        STORE_STEPS
        : [doubtful] "=&r"(doubtful)
        : [count] "r"(count), [scales] "r"(scales), [sums] "r"(sums), [output] "r"(output),
          [zero] "r"(to->zero), [low] "r"(to->low - to->zero), [high] "r"(to->high - to->zero)
        : "t0", VECTOR_STATE);
    if (doubtful >= 0)
        narrow_sums(to, sums, scales, output, 0, count);
}
/* clang-format on */
