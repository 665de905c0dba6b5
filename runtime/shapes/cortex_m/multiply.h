/* The shape of a product of two int8 tensors, element by element. The second may be broadcast. */
#pragma once

#include "shapes/cortex_m/result.h"

typedef struct {
    int height, runs, width; /* the rows of an image, the runs in a row, and their elements */
    int a_zero, a_rows;
    int b_zero, b_rows;                   /* which is 0 where `b` is broadcast */
    int b_image, b_row, b_run, b_element; /* its strides then; the last is 0 or 1 */
    int multiplier, shift;
    ResultShape to;
    int output_rows;
} MultiplyShape;
