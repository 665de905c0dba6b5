/* The shape of a float convolution or matrix product. */
#pragma once

#include <stdint.h>

#include "shapes/image.h"

enum { FLOAT_FILTERS = 8 };

typedef struct FloatShape FloatShape;

/* One pixel's sums for the filters from `first` on. */
typedef void SumFilters(const FloatShape *shape, const int8_t *const *lines, const float *weights,
                        int x, int first, float *sums);

struct FloatShape {
    ImageShape image;
    int input_rows;
    int filters, is_depthwise;
    int stride; /* elements from one pixel of the result to the next */
    float low, high;
    SumFilters *sum;
    int residual_rows, output_rows;
};
