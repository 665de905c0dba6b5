/* The last resort for a memory budget: tries ways to cut the image into patches. */
#ifndef INGOT_DRIVER_PATCHING_H
#define INGOT_DRIVER_PATCHING_H

#include "plan/layer/kernel.h"

/* `whole` is the plan without patches, and is over the budget. Returns the plan that fits and
 * recomputes least, or else the smallest. */
Plan *patching_plan(const Graph *graph, const PlanOptions *options, Plan *whole);

#endif
