/* convolution_f32 of a matrix, with short tiles for the rows that tall ones would leave. */
#pragma once

#include "kernels/any_rows.h"
#include "kernels/convolution_f32.h"

/* `rows` is a constant, so that the tile's size is one too. */
INLINE void short_f32(const ConvolutionF32 *shape, const float *input, const float *weights,
                      const float *bias, const float *residual, float *output, void *scratch,
                      int first, int rows)
{
    if (!short_width(&shape->tiling, rows))
        return;
    ConvolutionF32 own = *shape;
    shorten(&own.tiling, rows);
    own.prefetches = own.prefetches_output = 0;
    convolution_f32(&own, input, weights, bias, residual, output, scratch, first, first + rows);
}

INLINE void any_rows_f32(const ConvolutionF32 *shape, const float *input, const float *weights,
                         const float *bias, const float *residual, float *output, void *scratch,
                         int first, int last)
{
    for (int rows; (rows = short_rows(&shape->tiling, last - first)) > 0;) {
        last -= rows;
        if (rows == 1)
            short_f32(shape, input, weights, bias, residual, output, scratch, last, 1);
        else if (rows == 2)
            short_f32(shape, input, weights, bias, residual, output, scratch, last, 2);
        else if (rows == 3)
            short_f32(shape, input, weights, bias, residual, output, scratch, last, 3);
        else
            short_f32(shape, input, weights, bias, residual, output, scratch, last, 4);
    }
    convolution_f32(shape, input, weights, bias, residual, output, scratch, first, last);
}
