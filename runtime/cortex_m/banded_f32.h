/* A float product with a filter bank, such as a mel matrix. `bands` has each filter's first input
 * and its number of weights, and only those weights are stored. */
#pragma once

#include "exact_math.h"
#include "portable/shared.h"
#include "shapes/cortex_m/banded_f32.h"

/* By the bits, which is quick without an FPU too. */
INLINE int all_finite(const float *x, int count)
{
    for (const float *end = x + count; x != end; x++) {
        union {
            float real;
            uint32_t bits;
        } number = {*x};
        if (number.bits << 1 >= 0xff000000U)
            return 0;
    }
    return 1;
}

/* An infinity or a NaN makes a NaN even of a weight of 0. */
INLINE float sum_outside_band(const float *x, int depth, int start, int width)
{
    float sum = 0;
    for (int i = 0; i < depth; i++)
        if (i < start || i >= start + width)
            sum += x[i] * 0.0F;
    return sum;
}

SHARED void banded_f32(const BandedShape *shape, const float *input, const float *weights,
                       const int32_t *bands, float *output, int first, int last)
{
    for (int row = first; row < last; row++) {
        const float *x = input + ring_offset(row, shape->input_rows, shape->depth);
        float *y = output + ring_offset(row, shape->output_rows, shape->filters);
        const float *weight = weights;
        const int32_t *band = bands;
        int is_finite = all_finite(x, shape->depth);
        for (const float *end = y + shape->filters; y != end; band += 2) {
            float sum = is_finite ? 0 : sum_outside_band(x, shape->depth, band[0], band[1]);
            for (const float *at = x + band[0], *stop = at + band[1]; at != stop; at++)
                sum += *at * *weight++;
            *y++ = sum;
        }
    }
}
