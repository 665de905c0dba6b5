/* The part of the plan checker that follows single rows through a sweep. */
#ifndef INGOT_PLAN_MEMORY_CHECK_SWEEP_H
#define INGOT_PLAN_MEMORY_CHECK_SWEEP_H

#include "plan/plan.h"

typedef struct {
    const Storage *storage;
    bool written; /* by the sweep */
    bool intact;  /* all of it is there afterwards */
} Swept;

typedef LIST(Swept) SweptList;

/* Plays every call, taking what the sweep does not write to be intact at the start. Returns a fault
 * or NULL, and lists each storage that the sweep uses. */
const char *check_sweep(Context *cx, const Plan *plan, const Sweep *sweep, SweptList *swept);

#endif
