/* Float softmax and normalisation, one row at a time. The output may be the input. */
#pragma once

#include "kernels/math.h"
#include "simd/vector.h"

typedef struct {
    int width;
    float epsilon;
} RowsF32;

/* The sum of (x - centre), or of its square. Several totals hide the latency of addition. */
INLINE float row_sum(const float *row, int width, float centre, int squared)
{
    enum { TOTALS = 4 };
    VecF32 totals[TOTALS] = {f32_splat(0), f32_splat(0), f32_splat(0), f32_splat(0)};
    int whole = width - width % LANES;
    for (int at = 0; at < whole; at += TOTALS * LANES)
        UNROLL for (int i = 0; i < TOTALS;
                    i++) if (whole % (TOTALS * LANES) == 0 || at + i * LANES < whole)
        {
            VecF32 x = f32_load(row + at + (size_t)i * LANES, LANES) - centre;
            totals[i] = squared ? f32_fma(x, x, totals[i]) : totals[i] + x;
        }
    float total = f32_sum_lanes((totals[0] + totals[1]) + (totals[2] + totals[3]));
    for (int at = whole; at < width; at++)
        total += (row[at] - centre) * (squared ? row[at] - centre : 1);
    return total;
}

/* A NaN may be missed, since it spoils the sum of its row anyway. */
INLINE float row_maximum(const float *row, int width)
{
    int whole = width - width % LANES;
    VecF32 tops = f32_splat(row[0]);
    for (int at = 0; at < whole; at += LANES)
        tops = f32_at_least(tops, f32_load(row + at, LANES));
    float top = tops[0];
    UNROLL for (int lane = 1; lane < LANES; lane++) top = tops[lane] > top ? tops[lane] : top;
    for (int at = whole; at < width; at++)
        top = row[at] > top ? row[at] : top;
    return top;
}

INLINE void softmax_f32(const RowsF32 *shape, const float *input, float *output, int first,
                        int last)
{
    for (size_t row = first; row < (size_t)last; row++) {
        const float *from = input + row * shape->width;
        float *to = output + row * shape->width, top = row_maximum(from, shape->width);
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
