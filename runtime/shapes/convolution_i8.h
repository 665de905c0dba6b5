/* The shape of an 8-bit convolution, or of a product with a constant matrix. */
#pragma once

#include "shapes/elements.h"
#include "shapes/image.h"
#include "shapes/requantize.h"
#include "shapes/tiling.h"

/* For kernels/byte_steps.h. A step of excess is words: its run of the window, its depth in that,
 * and then a quad of weights for each lane. */
enum { QUAD = 4, MAX_QUADS = 2 };
enum { EXCESS_RUN, EXCESS_DEPTH, EXCESS_WEIGHTS };

typedef struct {
    ImageShape image;
    Elements input;
    TilingShape tiling;
    int terms; /* the weights are the sum of this many int8 tensors */
    int quads; /* of inputs in each of the steps of kernels/byte_steps.h, if it takes those */
    int has_excess, prefetches;
    int reads_in_place; /* staging would only copy the input */
    int pairs_fit;      /* no weight is -128, and the instruction set gains by that */
    RequantizeShape requantize;
} ConvolutionI8;
