/* The quick form of portable/add.h, with DSP instructions or Helium. */
#pragma once

#include "portable/add.h"

#if defined(__ARM_FEATURE_MVE)

typedef struct {
    int32_t b_offset, b_multiplier, low, high;
    const int8_t *a, *b;
    int8_t *output;
    int32_t one, b_shift, a_offset, multiplier, shift, zero;
    int count;
} AddJob;

ASSEMBLY(add_vectors, AddJob,
         "push {" KEPT "}\n"
         "vpush {d8-d9}\n"
         "ldm r0!, {r10, r11}\n"
         "ldm r0!, {r1, r2}\n"
         "vdup.32 q3, r1\n"
         "vdup.32 q4, r2\n"
         "ldm r0, {r0-r8, lr}\n"
         "mov r12, #1 << 19\n"
         "wlstp.32 lr, lr, 2f\n"
         "1: vldrb.s32 q0, [r1], #4\n"
         "vshl.i32 q0, q0, #20\n"
         "vadd.i32 q0, q0, r10\n"
         "vqrdmulh.s32 q0, q0, r11\n"
         "vqdmlah.s32 q0, q0, r3\n"
         "vldrb.s32 q1, [r0], #4\n"
         "vrshl.s32 q0, r4\n"
         "vmla.s32 q0, q1, r12\n"
         "vadd.i32 q0, q0, r5\n"
         "vqrdmulh.s32 q0, q0, r6\n"
         "vqdmlah.s32 q0, q0, r3\n"
         "vrshl.s32 q0, r7\n"
         "vadd.i32 q0, q0, r8\n"
         "vmax.s32 q0, q0, q3\n"
         "vmin.s32 q0, q0, q4\n"
         "vstrb.32 q0, [r2], #4\n"
         "letp lr, 1b\n"
         "2: vpop {d8-d9}\n"
         "pop {" KEPT "}")

SHARED void add_quickly(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                        int count)
{
    const Addend *second = &shape->b;
    const ResultShape *to = &shape->to;
    AddJob job = {-second->zero * (1 << 20),
                  second->multiplier,
                  to->low,
                  to->high,
                  a,
                  b,
                  output,
                  1,
                  second->shift,
                  -shape->a.zero * (1 << 19),
                  shape->multiplier,
                  shape->shift,
                  to->zero,
                  count};
    add_vectors(&job);
}

#else

SHARED void add_quickly(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                        int count)
{
    int b_shift = -shape->b.shift, shift = -shape->shift;
    int32_t b_half = 1 << (b_shift - 1), half = half_step(shape->to.zero, shift);
    int32_t a_offset = -shape->a.zero * (1 << 20), b_offset = -shape->b.zero * (1 << 21);
    int32_t b_multiplier = shape->b.multiplier, multiplier = shape->multiplier;
    OPAQUE(a_offset); /* so that each is added with a shifted operand */
    OPAQUE(b_offset);
    for (int8_t *to = output, *end = to + count; to != end;) {
        int32_t x = rescale_doubled(b_offset + *b++ * (1 << 21), b_multiplier, b_half, b_shift);
        x = a_offset + 2 * x;
        OPAQUE(x);
        x = rescale_doubled(x + *a++ * (1 << 20), multiplier, half, shift);
        *to++ = saturated_byte(x);
    }
    if (shape->to.high - shape->to.low < UINT8_MAX)
        clamp_pixels(&shape->to, output, 1, count);
}

#endif
