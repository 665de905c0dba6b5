/* Makes every decision about a plan's hardware. The emitter prints the result, and the report and
 * the simulation read it.
 *
 *   formats    a number format for each tensor
 *   control    for each layer: action -> lanes -> pipeline (value, net) -> timing
 *   memory     a memory for each tensor */
#ifndef INGOT_TARGET_CALYX_DECIDE_H
#define INGOT_TARGET_CALYX_DECIDE_H

#include "plan/plan.h"
#include "target/output.h"

/* Gives the plan a Design, and the sizes of that design's memories. */
void calyx_decide(Context *cx, Plan *plan, const EmitOptions *options);

#endif
