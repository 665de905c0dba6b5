/* extreme_f32, for rows that may be empty. */
#pragma once

#include "kernels/rows_f32.h"

INLINE void any_extreme_f32(const RowsF32 *shape, const float *input, float *output, int first,
                            int last)
{
    if (shape->width > 0)
        extreme_f32(shape, input, output, first, last);
    else
        for (int row = first; row < last; row++)
            output[row] = shape->sign * -INFINITY;
}
