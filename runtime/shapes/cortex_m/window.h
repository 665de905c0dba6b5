/* The shape of an 8-bit layer with a sliding window. */
#pragma once

#include "shapes/cortex_m/result.h"
#include "shapes/image.h"

typedef struct {
    ImageShape image;
    int flip;       /* -128 for uint8, which makes it an int8; or else 0 */
    int input_rows; /* that its ring holds */
    int depth;      /* the packed weights of one filter */
    int zero;       /* of the input */
    int filters;
    int terms; /* weights of nine bits are sums of int8 terms, each a pass over the window */
    ResultShape to;
    int staged_pixels; /* that the scratch holds, where the kernel leaves that open */
    /* The parts of its kernel that the layer needs. */
    union {
        const struct ConvolutionMethod *convolution;
        const struct DepthwiseMethod *depthwise;
        int is_pointwise;
    } method;
    int output_rows;
} WindowShape;
