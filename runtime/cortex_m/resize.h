/* TensorFlow Lite's bilinear resize of int8. */
#pragma once

#include "shapes/cortex_m/resize.h"
#include "simd/isa.h"

/* One row of results, between the lines `upper` and `lower`. */
typedef struct {
    const int8_t *upper, *lower;
    int32_t upper_weight, lower_weight;
    int channels, stride;
    const Between *columns, *columns_end;
    int8_t *output;
} ResizeJob;

#ifdef HELIUM_KERNELS

/* r0, r1, r6, r3: the four corners; r4, r5, r7, r10: their weights; r2: the next result; r8: the
 * next pixel; r11: the columns; r12: the job. */
/* clang-format off */
#define ADD_CORNER(corner, weight)                                                                 \
    "vldrb.s32 q1, [" corner "], #4\n vmla.s32 q0, q1, " weight "\n"

ASSEMBLY(resize_row, ResizeJob,
    "push {" KEPT "}\n"
    "mov r12, r0\n"
    "ldr r11, [r12, #24]\n"
    "ldr r8, [r12, #32]\n"
    "1: ldm r11!, {r2, r3, r6, r7}\n"
    "ldm r12, {r0, r1, r4, r5, lr}\n"
    "mul r10, r5, r7\n mul r7, r4, r7\n mul r5, r5, r6\n mul r4, r4, r6\n"
    "mul r2, r2, lr\n"
    "mla r6, r3, lr, r0\n mla r3, r3, lr, r1\n add r0, r2\n add r1, r2\n"
    "mov r2, r8\n"
    "dlstp.32 lr, lr\n"
    "2: vldrb.s32 q0, [r0], #4\n vmul.i32 q0, q0, r4\n"
    ADD_CORNER("r1", "r5") ADD_CORNER("r6", "r7") ADD_CORNER("r3", "r10")
    "vshr.s32 q1, q0, #31\n"
    "vadd.i32 q0, q0, q1\n"
    "vrshr.s32 q0, q0, #20\n"
    "vstrb.32 q0, [r2], #4\n"
    "letp lr, 2b\n"
    "ldr r0, [r12, #20]\n"
    "ldr r1, [r12, #28]\n"
    "add r8, r0\n"
    "cmp r11, r1\n"
    "bne 1b\n"
    "pop {" KEPT "}\n")
/* clang-format on */

#else

SHARED void resize_row(const ResizeJob *job)
{
    int8_t *pixel = job->output;
    int channels = job->channels;
    for (const Between *x = job->columns; x != job->columns_end; x++, pixel += job->stride) {
        int32_t a = job->upper_weight * x->weights[0], b = job->upper_weight * x->weights[1];
        int32_t c = job->lower_weight * x->weights[0], d = job->lower_weight * x->weights[1];
        const int8_t *upper = job->upper + x->sources[0] * channels;
        const int8_t *lower = job->lower + x->sources[0] * channels;
        int across = (x->sources[1] - x->sources[0]) * channels;
        int8_t *to = pixel, *end = pixel + channels;
        do {
            OPAQUE(across); /* or each corner gets a pointer of its own */
            int32_t sum = upper[across] * b + lower[across] * d;
            sum += *upper++ * a + *lower++ * c;
            *to++ = (int8_t)((sum + (sum >> 31) + (1 << (RESIZE_BITS - 1))) >> RESIZE_BITS);
        } while (to != end);
    }
}

#endif

/* `table` has the rows of the result, and then its columns. */
SHARED void resize_rows(const ResizeShape *shape, const void *input, const int32_t *table,
                        void *output, int first, int last)
{
    const Between *rows = (const Between *)(const void *)table,
                  *columns = rows + shape->result_height;
    int row_bytes = shape->width * shape->channels;
    for (int row = first; row < last; row++) {
        const Between *y = rows + row % shape->result_height;
        int top = row / shape->result_height * shape->height;
        const int8_t *lines[2];
        UNROLLED (i, 2)
            lines[i] = (const int8_t *)input +
                       ring_offset(top + y->sources[i], shape->input_rows, row_bytes);
        size_t place = ring_offset(row, shape->output_rows, shape->result_width * shape->stride);
        ResizeJob job = {lines[0],
                         lines[1],
                         y->weights[0],
                         y->weights[1],
                         shape->channels,
                         shape->stride,
                         columns,
                         columns + shape->result_width,
                         (int8_t *)output + place};
        resize_row(&job);
    }
}
