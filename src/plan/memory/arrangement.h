/* One candidate memory plan: which layers run in chains, and the offset of each tensor. Several
 * can be tried before one is written into the plan. */
#ifndef INGOT_PLAN_MEMORY_ARRANGEMENT_H
#define INGOT_PLAN_MEMORY_ARRANGEMENT_H

#include "plan/memory/stage.h"

typedef struct {
    Staging staging;
    Lifetime *lifetimes; /* by storage id */
    int64_t bytes;
} Arrangement;

/* These work on a copy of the lifetimes. */
Arrangement arrange(Context *cx, const Plan *plan, const Lifetime *lifetimes,
                    const Staging *staging);
Arrangement arrange_whole(Context *cx, const Plan *plan, const Lifetime *lifetimes, bool reuse);

/* `player` may be NULL if there are no chains. */
void arrangement_apply(Context *cx, Plan *plan, Arrangement arrangement, ChainPlayer *player);

#endif
