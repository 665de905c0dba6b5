/* The shape of an 8-bit convolution, or of a product with a constant matrix. */
#pragma once

#include "shapes/elements.h"
#include "shapes/image.h"
#include "shapes/requantize.h"
#include "shapes/tiling.h"

typedef struct {
    ImageShape image;
    Elements input;
    TilingShape tiling;
    int terms; /* the weights are the sum of this many int8 tensors */
    RequantizeShape requantize;
} ConvolutionI8;
