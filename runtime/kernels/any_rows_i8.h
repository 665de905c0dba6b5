/* convolution_i8 of a matrix, with short tiles for the rows that tall ones would leave. */
#pragma once

#include "kernels/any_rows.h"
#include "kernels/convolution_i8.h"

/* `rows` is a constant, so that the tile's size is one too. */
INLINE void short_i8(const ConvolutionI8 *shape, const void *input, const int8_t *weights,
                     const int32_t *excess, const int32_t *bias, const int32_t *scales,
                     void *output, void *scratch, int first, int rows)
{
    if (!short_width(&shape->tiling, rows))
        return;
    ConvolutionI8 own = *shape;
    shorten(&own.tiling, rows);
    own.prefetches = 0;
    convolution_i8(&own, input, weights, excess, bias, scales, output, scratch, first,
                   first + rows);
}

INLINE void any_rows_i8(const ConvolutionI8 *shape, const void *input, const int8_t *weights,
                        const int32_t *excess, const int32_t *bias, const int32_t *scales,
                        void *output, void *scratch, int first, int last)
{
    for (int rows; (rows = short_rows(&shape->tiling, last - first)) > 0;) {
        last -= rows;
        if (rows == 1)
            short_i8(shape, input, weights, excess, bias, scales, output, scratch, last, 1);
        else if (rows == 2)
            short_i8(shape, input, weights, excess, bias, scales, output, scratch, last, 2);
        else if (rows == 3)
            short_i8(shape, input, weights, excess, bias, scales, output, scratch, last, 3);
        else
            short_i8(shape, input, weights, excess, bias, scales, output, scratch, last, 4);
    }
    convolution_i8(shape, input, weights, excess, bias, scales, output, scratch, first, last);
}
