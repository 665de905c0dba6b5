/* The float kernels in ISO C. The integer ones are those of the Cortex-M0. */
#ifndef INGOT_TARGET_C_PORTABLE_KERNELS_H
#define INGOT_TARGET_C_PORTABLE_KERNELS_H

#include "plan/layer/kernel.h"

extern const Kernel portable_convolution_f32, portable_depthwise_f32, portable_computed_weights_f32;
extern const Kernel portable_block_product_f32, portable_block_convolution_f32;
extern const Kernel portable_matmul_f32, portable_softmax_f32, portable_normalize_f32;

#endif
