/* What the tiled float kernels have in common, whatever type their weights are stored in. */
#ifndef INGOT_TARGET_C_KERNELS_CONVOLUTION_F32_H
#define INGOT_TARGET_C_KERNELS_CONVOLUTION_F32_H

#include "shapes/convolution_f32.h"
#include "target/c/kernels/tiling.h"

void layer_convolution(LayerBuilder *layer, const ConvolutionF32 *shape, const Match *match,
                       const Image *image, const Tiling *tiling, Band band);

#endif
