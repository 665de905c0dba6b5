/* TensorFlow Lite's product of two int8 tensors, with DSP instructions or Helium. The output may be
 * an input. */
#pragma once

#include "portable/narrow.h"
#include "shapes/cortex_m/multiply.h"

enum { MOST_QUICK_SHIFT = 22 };

#ifdef HELIUM_KERNELS

typedef struct {
    const int8_t *a, *b;
    int8_t *output;
    int low, high, a_zero, b_zero, multiplier, shift, zero, count, b_moves;
} MultiplyJob;

/* clang-format off */
#define MULTIPLY_VECTORS(load_b)                                                                   \
    "dlstp.32 lr, r11\n"                                                                           \
    "1: vldrb.s32 q0, [r0], #4\n"                                                                  \
    "vsub.i32 q0, q0, r5\n" load_b                                                                 \
    "vmul.i32 q0, q0, q1\n"                                                                        \
    RESCALE_BY_ONE_SCALE("q0", "r7", "r8", "r3")                                                   \
    "vadd.i32 q0, q0, r10\n vmax.s32 q0, q0, q2\n vmin.s32 q0, q0, q3\n"                           \
    "vstrb.32 q0, [r2], #4\n"                                                                      \
    "letp lr, 1b\n"

ASSEMBLY(multiply_vectors, MultiplyJob,
    "push {" KEPT "}\n"
    "ldm r0, {r0-r8, r10-r12}\n"
    "vdup.32 q2, r3\n vdup.32 q3, r4\n"
    "mov r3, #1\n"
    "cmp r12, #0\n"
    "bne 2f\n"
    "ldrsb r1, [r1]\n sub r1, r6\n vdup.32 q1, r1\n"
    MULTIPLY_VECTORS("")
    "b 3f\n"
    "2:" MULTIPLY_VECTORS("vldrb.s32 q1, [r1], #4\n vsub.i32 q1, q1, r6\n")
    "3: pop {" KEPT "}\n")
/* clang-format on */

INLINE void multiply_quickly(const MultiplyShape *shape, const int8_t *a, const int8_t *b,
                             int8_t *output, int count)
{
    const ResultShape *to = &shape->to;
    MultiplyJob job = {a,
                       b,
                       output,
                       to->low,
                       to->high,
                       shape->a_zero,
                       shape->b_zero,
                       shape->multiplier,
                       shape->shift,
                       to->zero,
                       count,
                       shape->b_element};
    multiply_vectors(&job);
}

#else

SHARED void multiply_quickly(const MultiplyShape *shape, const int8_t *a, const int8_t *b,
                             int8_t *output, int count)
{
    int shift = -shape->shift, b_zero = shape->b_zero, a_offset = -2 * shape->a_zero;
    int32_t multiplier = shape->multiplier, half = half_step(shape->to.zero, shift);
    int8_t *to = output, *end = to + count;
    OPAQUE(a_offset); /* so that it is added with a shifted operand */
    if (shape->b_element) {
        do {
            int32_t doubled = (a_offset + 2 * *a++) * (*b++ - b_zero);
            *to++ = saturated_byte(rescale_doubled(doubled, multiplier, half, shift));
        } while (to != end);
    } else {
        int32_t factor = 2 * (*b - b_zero), offset = a_offset * (*b - b_zero);
        OPAQUE(offset);
        do
            *to++ =
                saturated_byte(rescale_doubled(offset + *a++ * factor, multiplier, half, shift));
        while (to != end);
    }
    if (shape->to.high - shape->to.low < UINT8_MAX)
        clamp_bytes(output, shape->to.low, shape->to.high, count);
}

#endif

SHARED void multiply_any_scale(const MultiplyShape *shape, const int8_t *a, const int8_t *b,
                               int8_t *output, int count)
{
    const ResultShape *to = &shape->to;
    for (int i = 0; i < count; i++, b += shape->b_element) {
        int32_t x = (a[i] - shape->a_zero) * (*b - shape->b_zero);
        x = rescale_twice(x, shape->multiplier, shape->shift);
        output[i] = (int8_t)(least(most(x, to->low - to->zero), to->high - to->zero) + to->zero);
    }
}

SHARED void multiply_rows(const MultiplyShape *shape, const void *a, const void *b, void *output,
                          int first, int last)
{
    int width = shape->width, row_bytes = shape->runs * width;
    int is_quick = shape->shift < 0 && shape->shift >= -MOST_QUICK_SHIFT;
    for (int row = first; row < last; row++) {
        const int8_t *left = (const int8_t *)a + ring_offset(row, shape->a_rows, row_bytes);
        const int8_t *right = (const int8_t *)b;
        int8_t *to = (int8_t *)output + ring_offset(row, shape->output_rows, row_bytes);
        if (shape->b_rows)
            right += ring_offset(row, shape->b_rows, row_bytes);
        else
            right += row / shape->height * shape->b_image + row % shape->height * shape->b_row;
        for (int run = 0; run < shape->runs;
             run++, left += width, right += shape->b_run, to += width)
            if (is_quick)
                multiply_quickly(shape, left, right, to, width);
            else
                multiply_any_scale(shape, left, right, to, width);
    }
}
