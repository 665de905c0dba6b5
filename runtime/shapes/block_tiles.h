/* The shape of a tiled product or convolution whose weights are 16-bit floats. */
#pragma once

#include "shapes/block_product.h"
#include "shapes/convolution_f32.h"

typedef struct {
    ConvolutionF32 convolution;
    Held held;
} BlockTilesF32;
