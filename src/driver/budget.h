/* Holds a plan to the memory that the user allows. */
#ifndef INGOT_DRIVER_BUDGET_H
#define INGOT_DRIVER_BUDGET_H

#include "plan/plan.h"

/* In bytes; negative means no limit. */
typedef struct {
    int64_t ram;   /* the arena and the state */
    int64_t flash; /* the constants */
} Budget;

void budget_check(Context *cx, const Plan *plan, Budget budget);

#endif
