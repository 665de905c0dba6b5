/* Gives lifetimes their offsets in the arena. */
#ifndef INGOT_PLAN_MEMORY_PLACEMENT_H
#define INGOT_PLAN_MEMORY_PLACEMENT_H

#include "plan/memory/lifetime.h"

/* These take the lifetimes by storage id, and return the arena's size. */

/* Largest first, each in the lowest gap. If that needs more than `goal`, it tries other orders. */
int64_t place_tightly(Context *cx, const Plan *plan, Lifetime *lifetimes, int64_t goal);
/* One after another, so that nothing is reused. */
int64_t place_apart(Context *cx, const Plan *plan, Lifetime *lifetimes);

#endif
