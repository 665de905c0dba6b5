/* TensorFlow Lite's squared difference, from which a layer norm takes its variance, with DSP
 * instructions or Helium. Neither shift is positive. The output may be the input. */
#pragma once

#include "portable/narrow.h"
#include "shapes/cortex_m/squared_difference.h"

#ifdef HELIUM_KERNELS

typedef struct {
    const int8_t *input;
    int8_t *output;
    int low, high, offset, multiplier, shift, rounds_again, centre;
    int square_multiplier, square_shift, count, zero;
} DistanceJob;

/* A square is not negative, so its rounding needs no sign. */
/* clang-format off */
ASSEMBLY(square_vectors, DistanceJob,
    "push {" KEPT "}\n"
    "ldr lr, [r0, #48]\n"
    "ldm r0, {r0-r8, r10-r12}\n"
    "vdup.32 q2, r2\n vdup.32 q3, r3\n"
    "mov r2, lr\n"
    "dlstp.32 lr, r12\n"
    "1: vldrb.s32 q0, [r0], #4\n"
    "vshl.i32 q0, q0, #7\n"
    "vadd.i32 q0, q0, r4\n"
    RESCALE_BY_ONE_SCALE("q0", "r5", "r6", "r7")
    "vsub.i32 q0, q0, r8\n"
    "vmul.i32 q0, q0, q0\n"
    "vqrdmulh.s32 q0, q0, r10\n"
    "vrshl.s32 q0, r11\n"
    "vmax.s32 q0, q0, q2\n vmin.s32 q0, q0, q3\n vadd.i32 q0, q0, r2\n"
    "vstrb.32 q0, [r1], #4\n"
    "letp lr, 1b\n"
    "pop {" KEPT "}\n")
/* clang-format on */

INLINE void square_row(const DistanceShape *shape, const int8_t *input, int32_t centre,
                       int8_t *output)
{
    const ResultShape *to = &shape->to;
    DistanceJob job = {input,
                       output,
                       to->low - to->zero,
                       to->high - to->zero,
                       -shape->zero * (1 << DISTANCE_HEADROOM),
                       shape->multiplier,
                       shape->shift,
                       shape->shift < 0,
                       centre,
                       shape->square_multiplier,
                       shape->square_shift,
                       shape->width,
                       to->zero};
    square_vectors(&job);
}

#else

/* The usual input has the larger scale, and is just halved. */
INLINE void square_row(const DistanceShape *shape, const int8_t *input, int32_t centre,
                       int8_t *output)
{
    const ResultShape *to = &shape->to;
    int8_t *result = output, *end = output + shape->width;
    int shift = -shape->square_shift;
    int32_t multiplier = shape->square_multiplier;
    if (shape->multiplier == 1 << 30 && shape->shift == 0 && shift > 0 && shift <= 22) {
        int32_t half = half_step(to->zero, shift), offset = -centre - shape->zero * 64;
        OPAQUE(offset); /* so that it is added with a shifted operand */
        do {
            int32_t x = offset + *input++ * 64;
            __asm__("smmlar %0, %0, %1, %2" : "=r"(x) : "r"(multiplier), "r"(half), "0"(2 * x * x));
            *result++ = saturated_byte(x >> shift);
        } while (result != end);
        if (to->high - to->low < UINT8_MAX)
            clamp_one_by_one(output, to->low, to->high, shape->width);
        return;
    }
    do {
        int32_t x = (*input++ - shape->zero) * (1 << DISTANCE_HEADROOM);
        x = rescale_twice(x, shape->multiplier, shape->shift) - centre;
        x = rescale_twice(x * x, multiplier, -shift);
        *result++ = (int8_t)(least(most(x, to->low - to->zero), to->high - to->zero) + to->zero);
    } while (result != end);
}

#endif

SHARED void square_rows(const DistanceShape *shape, const void *input, const int32_t *centres,
                        void *output, int first, int last)
{
    for (int row = first; row < last; row++) {
        size_t start = (size_t)row * shape->width;
        square_row(shape, (const int8_t *)input + start, centres[row], (int8_t *)output + start);
    }
}
