/* Divides a plan's steps into stages, so that it runs as fast as it can within some memory. A stage
 * is one step that runs whole, or a candidate for a chain; a staging is a choice of them all. */
#ifndef INGOT_PLAN_MEMORY_STAGE_H
#define INGOT_PLAN_MEMORY_STAGE_H

#include "plan/memory/chain.h"

typedef struct Stager Stager;

typedef struct {
    LIST(const Stage *) chains; /* the stages that do not run whole */
    int64_t bytes;              /* in use at the peak; packing may need more */
    int64_t cost;
} Staging;

typedef enum { CALLS_OF_ONE_ROW, CALLS_OF_ANY_SIZE } Calls;

Stager *stager_new(Context *cx, const Plan *plan, Lifetime *lifetimes, ChainPlayer *player);

/* The cheapest staging whose peak is at most `limit`. False if there is none. */
bool stager_choose(Stager *stager, int64_t limit, Calls calls, Staging *staging);

#endif
