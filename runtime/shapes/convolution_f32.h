/* The shape of a float convolution, or of a product with a constant matrix. */
#pragma once

#include "shapes/finish.h"
#include "shapes/image.h"
#include "shapes/tiling.h"

typedef struct {
    ImageShape image;
    TilingShape tiling;
    FinishShape finish;
    int is_staged, prefetches, prefetches_output;
} ConvolutionF32;
