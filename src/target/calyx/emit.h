/* Prints a plan's Design, which docs/calyx.md describes. NAME.futil has a component for each
 * distinct layer, through component, wiring and circuit, and `main`, which invokes them in turn. */
#ifndef INGOT_TARGET_CALYX_EMIT_H
#define INGOT_TARGET_CALYX_EMIT_H

#include "plan/layer/kernel.h"
#include "target/output.h"

/* The files are NAME.futil and NAME.data. The details are Strings: the components' instances in
 * `main`, each with a port `layer` that is 0 while it rests. */
Output calyx_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                  const EmitOptions *options);

#endif
