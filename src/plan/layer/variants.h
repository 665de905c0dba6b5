/* Builds a tuned layer once for each instruction set of a target that chooses among several when
 * it runs. The layer keeps one place in the plan, and has the arguments of all its variants:
 *
 *   arguments   input  weights  bias  scratch  bias_2  output
 *   AVX-512       x       x      x       x               x
 *   AVX2          x       x              x       x       x
 *
 * A constant is shared if the variants pack it to the same bytes, so no result depends on their
 * agreeing. Scratch is as large as any needs. */
#ifndef INGOT_PLAN_LAYER_VARIANTS_H
#define INGOT_PLAN_LAYER_VARIANTS_H

#include "plan/layer/layer.h"

/* In place of the kernel's own `build`. */
void layer_build_variants(LayerBuilder *builder, const Match *match);

#endif
