/* Float convolutions, matrix products and depthwise convolutions, for eight filters of one pixel at
 * a time. Weights are packed as [8 filters][tap][channel][8], and taps in the padding are left out.
 */
#pragma once

#include "exact_math.h"
#include "portable/window.h"
#include "shapes/cortex_m/product_f32.h"

/* add_dense adds the products of `count` inputs, each with all eight filters, and add_lanes those
 * of eight inputs, each with its own filter. Compilers would load the values one by one. */
#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)

INLINE void add_dense(float *sums, const float *input, const float *weights, int count)
{
    __asm__ volatile("vldrw.32 q2, [%2]\n vldrw.32 q3, [%2, #16]\n dls lr, %3\n"
                     "1: ldr r3, [%0], #4\n"
                     "vldrw.32 q0, [%1], #16\n vfma.f32 q2, q0, r3\n"
                     "vldrw.32 q1, [%1], #16\n vfma.f32 q3, q1, r3\n"
                     "le lr, 1b\n"
                     "vstrw.32 q2, [%2]\n vstrw.32 q3, [%2, #16]"
                     : "+&r"(input), "+&r"(weights)
                     : "r"(sums), "r"(count)
                     : "r3", "lr", "q0", "q1", "q2", "q3", "memory");
}

INLINE void add_lanes(float *sums, const float *input, const float *weights)
{
    UNROLLED (half, 2)
        __asm__ volatile("vldrw.32 q0, [%1]\n vldrw.32 q1, [%2]\n vldrw.32 q2, [%0]\n"
                         "vfma.f32 q2, q0, q1\n vstrw.32 q2, [%0]"
                         :
                         : "r"(sums + 4 * half), "r"(input + 4 * half), "r"(weights + 4 * half)
                         : "q0", "q1", "q2", "memory");
}

#elif defined(__ARM_FP) && defined(__ARM_FEATURE_FMA) && defined(__thumb2__)

/* clang-format off */
#define ADD_EIGHT(a, b, c, d, e, f, g, h)                                                          \
    "vfma.f32 s0, s8, " a "\n vfma.f32 s1, s9, " b "\n vfma.f32 s2, s10, " c "\n"                  \
    "vfma.f32 s3, s11, " d "\n vfma.f32 s4, s12, " e "\n vfma.f32 s5, s13, " f "\n"                \
    "vfma.f32 s6, s14, " g "\n vfma.f32 s7, s15, " h "\n"
/* clang-format on */

#define FIRST_DOUBLES "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8"

INLINE void add_dense(float *sums, const float *input, const float *weights, int count)
{
    __asm__ volatile(
        "vldm %3, {s0-s7}\n"
        "1: vldm %0!, {s16}\n vldm %1!, {s8-s15}\n" ADD_EIGHT(
            "s16", "s16", "s16", "s16", "s16", "s16", "s16", "s16") "subs %2, #1\n bne 1b\n"
                                                                    "vstm %3, {s0-s7}"
        : "+&r"(input), "+&r"(weights), "+&r"(count)
        : "r"(sums)
        : FIRST_DOUBLES, "cc", "memory");
}

INLINE void add_lanes(float *sums, const float *input, const float *weights)
{
    __asm__ volatile("vldm %0, {s0-s7}\n vldm %1, {s16-s23}\n vldm %2, {s8-s15}\n" ADD_EIGHT(
                         "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23") "vstm %0, {s0-s7}"
                     :
                     : "r"(sums), "r"(input), "r"(weights)
                     : FIRST_DOUBLES, "d9", "d10", "d11", "memory");
}

#else

INLINE void add_dense(float *sums, const float *input, const float *weights, int count)
{
    for (int k = 0; k < count; k++)
        for (int i = 0; i < FLOAT_FILTERS; i++)
            sums[i] += input[k] * *weights++;
}

INLINE void add_lanes(float *sums, const float *input, const float *weights)
{
    for (int i = 0; i < FLOAT_FILTERS; i++)
        sums[i] += input[i] * weights[i];
}

#endif

/* A float total stops growing evenly once it is much larger than its terms. So long sums are added
 * up in blocks of blocks. */
enum { FLOAT_BLOCK = 256, FLOAT_BLOCKS = 32 };

typedef struct {
    float lower[FLOAT_FILTERS], upper[FLOAT_FILTERS];
    int terms, blocks;
} FloatBlocks;

INLINE void move_sums(float *to, float *from)
{
    for (int i = 0; i < FLOAT_FILTERS; i++) {
        to[i] += from[i];
        from[i] = 0;
    }
}

/* Follows the addition of `terms` more terms to each of `sums`. */
INLINE void count_terms(FloatBlocks *blocks, float *sums, int terms)
{
    blocks->terms += terms;
    if (blocks->terms < FLOAT_BLOCK)
        return;
    blocks->terms = 0;
    move_sums(blocks->lower, sums);
    if (++blocks->blocks % FLOAT_BLOCKS == 0)
        move_sums(blocks->upper, blocks->lower);
}

INLINE void add_dense_blocks(FloatBlocks *blocks, float *sums, const float *input,
                             const float *weights, int count)
{
    for (int done = 0; done < count; done += FLOAT_BLOCK) {
        int terms = least(count - done, FLOAT_BLOCK);
        add_dense(sums, input + done, weights + done * FLOAT_FILTERS, terms);
        count_terms(blocks, sums, terms);
    }
}

/* `blocks` is NULL for a short sum. */
INLINE void sum_taps(const FloatShape *shape, const int8_t *const *lines, const float *weights,
                     int x, int first, float *sums, FloatBlocks *blocks)
{
    const ImageShape *image = &shape->image;
    Columns inside = columns_inside(&image->x, x);
    int channels = image->channels, depth = shape->is_depthwise ? 1 : channels;
    int step = image->x.dilation * channels, count = inside.end - inside.first;
    int offset = source_of(&image->x, x, inside.first) * channels;
    int together = image->x.dilation == 1 ? count : 1;
    weights += (first * image->y.taps * image->x.taps + inside.first * FLOAT_FILTERS) * depth;
    UNROLLED (i, FLOAT_FILTERS) {
        sums[i] = 0;
        __asm__("" : : : "memory"); /* or these become a call of memset */
    }
    for (int y = 0; y < image->y.taps; y++, weights += image->x.taps * depth * FLOAT_FILTERS) {
        if (!lines[y])
            continue;
        const float *input = (const float *)(const void *)lines[y] + offset;
        if (shape->is_depthwise)
            for (int tap = 0; tap < count; tap++)
                add_lanes(sums, input + first + tap * step, weights + tap * FLOAT_FILTERS);
        else if (blocks)
            for (int tap = 0; tap < count; tap += together)
                add_dense_blocks(blocks, sums, input + tap * step,
                                 weights + tap * depth * FLOAT_FILTERS, together * depth);
        else
            for (int tap = 0; tap < count; tap += together)
                add_dense(sums, input + tap * step, weights + tap * depth * FLOAT_FILTERS,
                          together * depth);
    }
}

SHARED void sum_filters(const FloatShape *shape, const int8_t *const *lines, const float *weights,
                        int x, int first, float *sums)
{
    sum_taps(shape, lines, weights, x, first, sums, NULL);
}

SHARED void sum_long_filters(const FloatShape *shape, const int8_t *const *lines,
                             const float *weights, int x, int first, float *sums)
{
    FloatBlocks blocks = {{0}, {0}, 0, 0};
    sum_taps(shape, lines, weights, x, first, sums, &blocks);
    move_sums(sums, blocks.lower);
    move_sums(sums, blocks.upper);
}

/* clamp(sum + bias + residual), where a NaN stays one. */
INLINE void finish_floats(const FloatShape *shape, const float *sums, const float *bias,
                          const float *residual, float *output, int count)
{
    float low = shape->low, high = shape->high;
    for (int i = 0; i < count; i++) {
        float value = residual ? sums[i] + bias[i] + residual[i] : sums[i] + bias[i];
        value = value < low ? low : value;
        output[i] = value > high ? high : value;
    }
}

SHARED void product_f32(const FloatShape *shape, const float *input, const float *weights,
                        const float *bias, const float *residual, float *output, void *scratch,
                        int first, int last)
{
    const ImageShape *image = &shape->image;
    int width = image->x.out, filters = shape->filters;
    for (int row = first; row < last; row++) {
        find_lines(image, input, shape->input_rows, (int)(row_size(image) * sizeof *input), row,
                   (const int8_t **)scratch);
        float *pixel = output + ring_offset(row, shape->output_rows, width * shape->stride);
        size_t added = residual ? ring_offset(row, shape->residual_rows, width * filters) : 0;
        for (int x = 0; x < width; x++, pixel += shape->stride, added += filters)
            for (int filter = 0; filter < filters; filter += FLOAT_FILTERS) {
                float sums[FLOAT_FILTERS];
                shape->sum(shape, (const int8_t *const *)scratch, weights, x, filter, sums);
                finish_floats(shape, sums, bias + filter,
                              residual ? residual + added + filter : NULL, pixel + filter,
                              least(FLOAT_FILTERS, filters - filter));
            }
    }
}
