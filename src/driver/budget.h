/* Holds a plan to the memory that the user allows. */
#ifndef INGOT_DRIVER_BUDGET_H
#define INGOT_DRIVER_BUDGET_H

#include "target/c/flash.h"

/* In bytes; negative means no limit. */
typedef struct {
    int64_t ram;   /* the arena and the state */
    int64_t flash; /* the constants, and the code of a target that writes C */
} Budget;

/* For a target that writes no C. */
void budget_check(Context *cx, const Plan *plan, Budget budget);
/* For one that does. Some of the plan's layers may be a device's regions. */
void budget_check_with_code(Context *cx, const Plan *plan, const Target *target,
                            const EmitOptions *options, Budget budget);

#endif
