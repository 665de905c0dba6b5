/* ISO C, for any 32-bit or 64-bit processor and any compiler. */
#include "target/c/target.h"

#include "shapes/portable/product_f32.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/isa.h"
#include "target/c/kernels/kernels.h"
#include "target/c/portable/kernels.h"

static const Kernel *const kernels[] = {&cortex_depthwise_i8,
                                        &cortex_convolution_i8,
                                        &cortex_convolution_in_parts,
                                        &cortex_add_i8,
                                        &cortex_pool_i8,
                                        &kernel_softmax_i8,
                                        &portable_depthwise_f32,
                                        &portable_convolution_f32,
                                        &portable_computed_weights_f32,
                                        &portable_matmul_f32,
                                        &portable_block_product_f32,
                                        &portable_block_convolution_f32,
                                        &portable_softmax_f32,
                                        &portable_normalize_f32,
                                        NULL};

static const Isa portable = {.cflags = WORDS(EXACT_FLAGS)};

#define PORTABLE_PLAN                                                                             \
    .alignment = 16, .details = &portable, .chains = CHAIN_FOR_BUDGET, .compressed_width = EIGHT, \
    .transposes_constants = true

const PlanTarget c_portable_plan = {PORTABLE_PLAN, .kernels = (const Kernel *const[]){NULL}};

/* Loops need no scratch. These kernels need none either, and their operators have no loops. */
static const PlanTarget without_scratch = {
    PORTABLE_PLAN, .kernels = (const Kernel *const[]){&cortex_add_i8, &kernel_softmax_i8, NULL}};

const Target target_c = {
    .name = "c",
    .summary = "portable C99",
    .plan = &(const PlanTarget){PORTABLE_PLAN, .kernels = kernels, .leaner = &without_scratch},
    .packaging = {.suits_boards = true, .suits_esp32 = true},
    ON_HOST,
};
