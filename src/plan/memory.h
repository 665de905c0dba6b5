/* Gives every storage its offset, so that those whose lifetimes do not meet share the arena. */
#ifndef INGOT_PLAN_MEMORY_H
#define INGOT_PLAN_MEMORY_H

#include "plan/plan.h"

void plan_memory(Context *cx, Plan *plan, bool reuse);

#endif
