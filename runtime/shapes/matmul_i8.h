/* The shape of a product of two tensors of bytes. */
#pragma once

#include "shapes/convolution_i8.h"
#include "shapes/strides.h"

typedef struct {
    int inner_batch, rows, depth;
    Strides left, right; /* left.column is 1 */
    int right_is_signed, right_zero;
    int band;              /* the most rows that a call gets */
    int has_column_tables; /* otherwise one block's bias and scales serve all */
    ConvolutionI8 product; /* its input, tiling and requantisation */
} MatmulI8;
