/* The compile-time halves of the kernels in runtime/cortex_m. */
#ifndef INGOT_TARGET_C_CORTEX_M_KERNELS_H
#define INGOT_TARGET_C_CORTEX_M_KERNELS_H

#include "plan/layer/kernel.h"

extern const Kernel cortex_convolution_i8, cortex_depthwise_i8, cortex_add_i8, cortex_pool_i8;
extern const Kernel cortex_convolution_in_parts, cortex_convolution_i16;
extern const Kernel cortex_matmul_i8, cortex_multiply_i8, cortex_softmax_i8, cortex_gate_i16;
extern const Kernel cortex_resize_i8, cortex_squared_difference_i8, cortex_pool_f32;
extern const Kernel cortex_convolution_f32, cortex_depthwise_f32, cortex_block_convolution_f32;
extern const Kernel cortex_block_product_f32;
extern const Kernel cortex_banded_f32, cortex_fourier_i16;

/* Builds cortex_add_i8 with the add_quickly of `file`, which costs so much for each element. */
void cortex_build_add(LayerBuilder *layer, const Match *match, const char *file,
                      int64_t quick_cost);

#endif
