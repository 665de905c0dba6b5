/* How much flash a model's C can take once it is built, worked out with no C compiler. */
#ifndef INGOT_TARGET_C_FLASH_H
#define INGOT_TARGET_C_FLASH_H

#include "plan/layer/kernel.h"
#include "target/output.h"

/* Upper bounds, for gcc at -O2 or -Os with the report's cflags, and for newlib. The figures behind
 * them are measured, and tests/target/c/test_flash_budget.py holds them to real builds. */
FlashUse c_flash_use(Context *cx, const Plan *plan, const PlanTarget *target,
                     const EmitOptions *options);

#endif
