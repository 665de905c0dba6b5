/* From a plan to Calyx. docs/calyx.md describes what it writes.
 *
 *   formats    a number format for each tensor
 *   control    for each layer: action -> lanes -> pipeline (value, net) -> timing
 *   memory     a memory for each tensor
 *   program    text, through component, wiring and circuit */
#ifndef INGOT_TARGET_CALYX_EMIT_H
#define INGOT_TARGET_CALYX_EMIT_H

#include "plan/layer/kernel.h"
#include "target/output.h"

/* The files are NAME.futil and NAME.data, and the details a Design. */
Output calyx_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                  const EmitOptions *options);

#endif
