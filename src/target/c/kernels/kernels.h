/* The compile-time halves of the kernels in runtime/kernels: what each accepts, how its weights are
 * packed, and how its work is cut up. They serve every vector instruction set. */
#ifndef INGOT_TARGET_C_KERNELS_KERNELS_H
#define INGOT_TARGET_C_KERNELS_KERNELS_H

#include "plan/layer/kernel.h"

extern const Kernel kernel_convolution_f32, kernel_winograd_f32, kernel_depthwise_f32;
extern const Kernel kernel_matmul_f32, kernel_pool_f32, kernel_softmax_f32, kernel_normalize_f32;
extern const Kernel kernel_extreme_f32, kernel_rms_normalize_f32, kernel_attention_f32;
extern const Kernel kernel_trees_f32;
extern const Kernel kernel_convolution_i8, kernel_depthwise_i8;
extern const Kernel kernel_block_product_f32, kernel_block_product_i8, kernel_block_convolution_f32;
extern const Kernel kernel_block_winograd_f32, kernel_block_tiles_f32;
extern const Kernel kernel_amx_f32, kernel_amx_bf16, kernel_amx_i8, kernel_convolution_bf16;
extern const Kernel kernel_add_i8, kernel_pool_i8, kernel_softmax_i8, kernel_quantize_f32;
extern const Kernel kernel_matmul_i8, kernel_computed_weights_f32, kernel_computed_depthwise_f32;

bool byte_add_accepts(const PlanOptions *options, const Node *node);
void byte_add_match(Match *match);

#endif
