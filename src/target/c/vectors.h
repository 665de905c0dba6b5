/* What the targets for processors with vectors have in common. */
#ifndef INGOT_TARGET_C_VECTORS_H
#define INGOT_TARGET_C_VECTORS_H

#include "shapes/block_product.h"
#include "target/c/isa.h"
#include "target/c/target.h"

#define VECTOR_FLAGS EXACT_FLAGS, "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"

/* All kernels of runtime/kernels, and those that gain by instructions for integer dot products. */
extern const Kernel *const vector_kernels[], *const dot_kernels[];

#define VECTOR_PLAN(isa)                                                                \
    .kernels = vector_kernels, .alignment = 64, .vectorizes = true, .unswitches = true, \
    .details = &(isa), .chains = CHAIN_FOR_BUDGET, .compressed_width = PANEL_FILTERS,   \
    .transposes_constants = true

#define WITH_VECTORS(isa) .unfolds = true, .plan = (&(const PlanTarget){VECTOR_PLAN(isa)})

#endif
