/* Float softmax, normalisation and extremes, one row at a time. The first two may work in place. */
#pragma once

#include "kernels/long_sum.h"
#include "kernels/math.h"
#include "shapes/rows_f32.h"

/* Several totals hide the latency of addition. */
enum { ROW_TOTALS = 4, ROW_STEP = ROW_TOTALS * LANES };

/* `count` is a multiple of LANES. */
INLINE void add_to_totals(VecF32 *totals, const float *from, int count, float centre, int squared)
{
    for (int at = 0; at < count; at += ROW_STEP)
        UNROLLED (i, ROW_TOTALS)
            if (count % ROW_STEP == 0 || at + i * LANES < count) {
                VecF32 x = f32_load(from + at + (size_t)i * LANES, LANES) - centre;
                totals[i] = squared ? f32_fma(x, x, totals[i]) : totals[i] + x;
            }
}

/* The sum of (x - centre), or of its square. */
INLINE float row_sum(const float *row, int width, float centre, int squared)
{
    enum { BLOCK = SUM_BLOCK * ROW_STEP };
    VecF32 totals[ROW_TOTALS] = {f32_splat(0), f32_splat(0), f32_splat(0), f32_splat(0)};
    int whole = width - width % LANES;
    if (whole <= 2 * BLOCK) {
        add_to_totals(totals, row, whole, centre, squared);
    } else {
        VecF32 room[ROW_TOTALS][SUM_LEVELS];
        LongSum sum = long_sum_begin(room, ROW_TOTALS, SUM_BLOCK);
        for (int block = 0; block < whole / BLOCK; block++) {
            add_to_totals(totals, row + (size_t)block * BLOCK, BLOCK, centre, squared);
            long_sum_step(&sum, totals, SUM_BLOCK);
        }
        add_to_totals(totals, row + (whole - whole % BLOCK), whole % BLOCK, centre, squared);
        long_sum_end(&sum, totals);
    }
    float total = f32_sum_lanes((totals[0] + totals[1]) + (totals[2] + totals[3]));
    for (int at = whole; at < width; at++)
        total += (row[at] - centre) * (squared ? row[at] - centre : 1);
    return total;
}

/* The greatest of the row's elements times `sign`, or a NaN if it has one. */
INLINE float row_maximum(const float *row, int width, float sign)
{
    int whole = width - width % LANES;
    VecF32 tops = f32_splat(row[0] * sign);
    VecI32 numbers = ~(VecI32){0};
    for (int at = 0; at < whole; at += ROW_STEP) {
        VecF32 x[ROW_TOTALS];
        UNROLLED (i, ROW_TOTALS) {
            int from = whole % ROW_STEP ? least(at + i * LANES, whole - LANES) : at + i * LANES;
            x[i] = f32_load(row + from, LANES) * sign;
        }
        tops = f32_at_least(tops, f32_at_least(f32_at_least(x[0], x[1]), f32_at_least(x[2], x[3])));
        UNROLLED (i, ROW_TOTALS)
            numbers &= x[i] <= f32_splat(INFINITY);
    }
    tops = (VecF32)((VecI32)tops | ~numbers);
    float top = tops[0];
    UNROLLED (lane, LANES)
        top = tops[lane] > top || isnan(tops[lane]) ? tops[lane] : top;
    for (int at = whole; at < width; at++)
        top = row[at] * sign > top || isnan(row[at]) ? row[at] * sign : top;
    return top;
}

INLINE void extreme_f32(const RowsF32 *shape, const float *input, float *output, int first,
                        int last)
{
    for (size_t row = first; row < (size_t)last; row++)
        output[row] =
            shape->sign * row_maximum(input + row * shape->width, shape->width, shape->sign);
}

INLINE void softmax_f32(const RowsF32 *shape, const float *input, float *output, int first,
                        int last)
{
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * shape->width;
        float *to = output + row * shape->width, top = row_maximum(from, shape->width, 1);
#pragma omp simd
        for (int i = 0; i < shape->width; i++)
            to[i] = inline_exp(from[i] - top);
        float scale = 1 / row_sum(to, shape->width, 0, 0);
#pragma omp simd
        for (int i = 0; i < shape->width; i++)
            to[i] *= scale;
    }
}

INLINE void normalize_f32(const RowsF32 *shape, const float *input, float *output, int first,
                          int last)
{
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * shape->width;
        float *to = output + row * shape->width, count = (float)shape->width;
        float mean = row_sum(from, shape->width, 0, 0) / count;
        float scale = 1 / sqrtf(row_sum(from, shape->width, mean, 1) / count + shape->epsilon);
#pragma omp simd
        for (int i = 0; i < shape->width; i++)
            to[i] = (from[i] - mean) * scale;
    }
}

INLINE void rms_normalize_f32(const RowsF32 *shape, const float *input, float *output, int first,
                              int last)
{
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * shape->width;
        float *to = output + row * shape->width, count = (float)shape->width;
        float scale = 1 / sqrtf(row_sum(from, shape->width, 0, 1) / count + shape->epsilon);
#pragma omp simd
        for (int i = 0; i < shape->width; i++)
            to[i] = from[i] * scale;
    }
}
