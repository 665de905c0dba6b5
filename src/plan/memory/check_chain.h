/* The part of the plan checker that follows single rows through a chain. */
#ifndef INGOT_PLAN_MEMORY_CHECK_CHAIN_H
#define INGOT_PLAN_MEMORY_CHECK_CHAIN_H

#include "plan/plan.h"

typedef struct {
    const Storage *storage;
    bool written; /* by the chain */
    bool intact;  /* all of it is there afterwards */
} Chained;

typedef LIST(Chained) ChainedList;

/* Plays every call, taking what the chain does not write to be intact at the start. Returns a fault
 * or NULL, and lists each storage that the chain uses. */
const char *check_chain(Context *cx, const Plan *plan, const Chain *chain, ChainedList *chained);

#endif
