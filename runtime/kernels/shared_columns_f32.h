/* A product with a large constant matrix, whose columns are shared among threads. So each reads a
 * part of the weights, even for a single row. The kernel's own rows are those parts. */
#pragma once

#include "kernels/any_rows_f32.h"

INLINE void shared_columns_f32(const SharedColumnsF32 *shape, const float *input,
                               const float *weights, const float *bias, const float *residual,
                               float *output, void *scratch, int first, int last)
{
    ConvolutionF32 own = shape->product;
    own.columns.first = first;
    own.columns.last = last;
    for (int row = 0, end; row < shape->rows; row = end) {
        end = row + least(shape->band, shape->rows - row);
        if (own.tiling.short_vectors[0])
            any_rows_f32(&own, input, weights, bias, residual, output, scratch, row, end);
        else
            convolution_f32(&own, input, weights, bias, residual, output, scratch, row, end);
    }
}
