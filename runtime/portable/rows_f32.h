/* Float softmax and normalisation, one row at a time. Both may work in place. */
#pragma once

#include "portable/math.h"
#include "shapes/rows_f32.h"

INLINE float sum_of_block(const float *from, int count, float centre, int squared)
{
    float totals[EIGHT] = {0}, total = 0;
    int at = 0;
    for (; at + EIGHT <= count; at += EIGHT)
        for (int i = 0; i < EIGHT; i++)
            totals[i] += (from[at + i] - centre) * (squared ? from[at + i] - centre : 1);
    for (; at < count; at++)
        total += (from[at] - centre) * (squared ? from[at] - centre : 1);
    for (int i = 0; i < EIGHT; i++)
        total += totals[i];
    return total;
}

/* The sum of (x - centre), or of its square. It is made in blocks of blocks, since a total stops
 * growing evenly once it is much larger than its terms. */
SHARED float sum_of_row(const float *row, int width, float centre, int squared)
{
    enum { BLOCK = 512, BLOCKS = 256 };
    float lower = 0, upper = 0;
    for (int blocks = 1; width > 0; blocks++) {
        int count = least(width, BLOCK);
        lower += squared ? sum_of_block(row, count, centre, 1) : sum_of_block(row, count, 0, 0);
        if (blocks % BLOCKS == 0) {
            upper += lower;
            lower = 0;
        }
        row += count;
        width -= count;
    }
    return upper + lower;
}

SHARED void rescale_row(const float *from, float *to, int width, float centre, float scale)
{
    int at = 0;
    for (; at + EIGHT <= width; at += EIGHT) {
        float x[EIGHT];
        for (int i = 0; i < EIGHT; i++)
            x[i] = (from[at + i] - centre) * scale;
        copy_eight(to + at, x);
    }
    for (; at < width; at++)
        to[at] = (from[at] - centre) * scale;
}

/* It may pass over a NaN, which reaches every result through the sum. */
INLINE float greatest_of_row(const float *row, int width)
{
    float tops[EIGHT], top = row[0];
    int at = 0;
    for (int i = 0; i < EIGHT; i++)
        tops[i] = top;
    for (; at + EIGHT <= width; at += EIGHT)
        for (int i = 0; i < EIGHT; i++)
            tops[i] = tops[i] > row[at + i] ? tops[i] : row[at + i];
    for (; at < width; at++)
        top = top > row[at] ? top : row[at];
    for (int i = 0; i < EIGHT; i++)
        top = top > tops[i] ? top : tops[i];
    return top;
}

SHARED void softmax_rows_f32(const RowsF32 *shape, const float *input, float *output, int first,
                             int last)
{
    int width = shape->width;
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * width;
        float *to = output + row * width, top = greatest_of_row(from, width);
        for (int at = 0; at < width; at += EIGHT) {
            float x[EIGHT];
            load_eight(x, from + at, width - at, top);
            for (int i = 0; i < EIGHT; i++)
                x[i] -= top;
            exp_eight(x);
            store_eight(to + at, x, width - at);
        }
        rescale_row(to, to, width, 0, 1 / sum_of_row(to, width, 0, 0));
    }
}

SHARED void normalize_rows_f32(const RowsF32 *shape, const float *input, float *output, int first,
                               int last)
{
    int width = shape->width;
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * width;
        float mean = sum_of_row(from, width, 0, 0) / (float)width;
        float variance = sum_of_row(from, width, mean, 1) / (float)width;
        rescale_row(from, output + row * width, width, mean, 1 / sqrtf(variance + shape->epsilon));
    }
}
