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

/* Members of an Isa that not every processor has. `name` is that of its file in runtime/processor.
 */
#define NEEDS(name, macro, words)                                                \
    .opening = (macro), .cflags = WORDS(VECTOR_FLAGS),                           \
    .requirement = (&(const Extension){"processor/" name ".h", "has_" name "()", \
                                       "this processor lacks " words})

/* For PlanTarget.variants. */
#define VARIANT(isa) (&(const PlanTarget){VECTOR_PLAN(isa)})
#define VARIANT_FOR_DOTS(isa) (&(const PlanTarget){.kernels = dot_kernels, .details = &(isa)})

#define WITH_VARIANTS(best, ...)                    \
    .unfolds = true,                                \
    .plan = (&(const PlanTarget){VECTOR_PLAN(best), \
                                 .variants = (const PlanTarget *const[]){__VA_ARGS__, NULL}})

#define WITH_VECTORS(isa) .unfolds = true, .plan = (&(const PlanTarget){VECTOR_PLAN(isa)})

#endif
