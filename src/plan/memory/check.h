/* Proves a memory plan by playing it through, with none of the planner's reasoning: whatever a step
 * reads must have been written, and not overwritten since. */
#ifndef INGOT_PLAN_MEMORY_CHECK_H
#define INGOT_PLAN_MEMORY_CHECK_H

#include "plan/plan.h"

/* Fails with STATUS_FAILED, since a wrong plan is our bug. */
void plan_check(Context *cx, const Plan *plan);

#endif
