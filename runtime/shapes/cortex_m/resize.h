/* The shape of a bilinear resize of int8. */
#pragma once

#include <stdint.h>

enum { RESIZE_BITS = 20 }; /* of fraction, in the product of a row's and a column's weight */

/* The two rows, or columns, between which a result lies. */
typedef struct {
    int32_t sources[2], weights[2];
} Between;

typedef struct {
    int height, width, channels; /* of the input */
    int input_rows;
    int result_height, result_width, stride;
    int output_rows;
} ResizeShape;
