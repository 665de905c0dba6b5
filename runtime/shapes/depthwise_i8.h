/* The shape of an 8-bit depthwise convolution. */
#pragma once

#include "shapes/image.h"
#include "shapes/requantize.h"
#include "shapes/strips.h"

typedef struct {
    ImageShape image;
    int is_signed, zero; /* of the input */
    Strips strips;
    int terms; /* the weights are the sum of this many int8 tensors */
    RequantizeShape requantize;
    int panel; /* as runtime/kernels/strip.h has it */
} DepthwiseI8;
