/* Holds a plan to the memory that the user allows. */
#ifndef INGOT_DRIVER_BUDGET_H
#define INGOT_DRIVER_BUDGET_H

#include "target/target.h"

/* For a plan whose files are written. `host` is the same plan, before any device's regions were
 * flattened. */
void budget_check(Context *cx, const Plan *plan, const Plan *host, const Target *target,
                  const EmitOptions *options, Budget budget);

#endif
