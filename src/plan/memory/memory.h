/* Gives every block of the arena and the state its offset. To meet a budget it also decides which
 * layers run in chains; where no plan meets it, it leaves the smallest. */
#ifndef INGOT_PLAN_MEMORY_MEMORY_H
#define INGOT_PLAN_MEMORY_MEMORY_H

#include "plan/layer/kernel.h"

/* Whether chains will be considered, so that layers need to know their rows. */
bool plan_may_chain(const PlanOptions *options);

void plan_memory(Context *cx, Plan *plan, const PlanOptions *options);

#endif
