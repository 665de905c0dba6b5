#include "target/c/vectors.h"

#include "target/c/kernels/kernels.h"

const Kernel *const vector_kernels[] = {&kernel_amx_f32,
                                        &kernel_amx_bf16,
                                        &kernel_amx_i8,
                                        &kernel_convolution_bf16,
                                        &kernel_depthwise_f32,
                                        &kernel_winograd_f32,
                                        &kernel_convolution_f32,
                                        &kernel_computed_depthwise_f32,
                                        &kernel_computed_weights_f32,
                                        &kernel_matmul_f32,
                                        &kernel_pool_f32,
                                        &kernel_softmax_f32,
                                        &kernel_normalize_f32,
                                        &kernel_extreme_f32,
                                        &kernel_depthwise_i8,
                                        &kernel_convolution_i8,
                                        &kernel_matmul_i8,
                                        &kernel_add_i8,
                                        &kernel_quantize_f32,
                                        &kernel_pool_i8,
                                        &kernel_softmax_i8,
                                        &kernel_block_product_i8,
                                        &kernel_block_winograd_f32,
                                        &kernel_block_tiles_f32,
                                        &kernel_block_product_f32,
                                        &kernel_block_convolution_f32,
                                        &kernel_attention_f32,
                                        &kernel_rms_normalize_f32,
                                        &kernel_trees_f32,
                                        NULL};

const Kernel *const dot_kernels[] = {&kernel_depthwise_i8, &kernel_convolution_i8,
                                     &kernel_matmul_i8, &kernel_block_product_i8, NULL};
