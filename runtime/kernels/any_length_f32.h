/* The kernels of rows_f32.h, for rows that vary in length. */
#pragma once

#include "kernels/rows_f32.h"

INLINE void extreme_any_length(const RowsF32 *shape, const float *input, float *output, int first,
                               int last)
{
    if (shape->width > 0)
        extreme_f32(shape, input, output, first, last);
    else
        for (int row = first; row < last; row++)
            output[row] = shape->sign * -INFINITY;
}

INLINE void softmax_any_length(const RowsF32 *shape, const float *input, float *output, int first,
                               int last)
{
    softmax_f32(shape, input, output, first, last);
}

INLINE void normalize_any_length(const RowsF32 *shape, const float *input, float *output, int first,
                                 int last)
{
    normalize_f32(shape, input, output, first, last);
}
