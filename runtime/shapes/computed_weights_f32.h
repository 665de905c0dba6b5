/* The shapes of float convolutions whose weights are computed at run time. */
#pragma once

#include "shapes/convolution_f32.h"
#include "shapes/depthwise_f32.h"

typedef struct {
    int offset, filter, y, x, channel;
} FilterStrides;

typedef struct {
    ConvolutionF32 convolution;
    FilterStrides weights;
    int band; /* the rows that are staged at a time */
} ComputedWeightsF32;

typedef struct {
    DepthwiseF32 depthwise;
    FilterStrides weights;
} ComputedDepthwiseF32;
