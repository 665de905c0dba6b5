/* Prints a plan as NAME.h, NAME.c and, for a large model, NAME.weights. */
#ifndef INGOT_TARGET_C_EMIT_H
#define INGOT_TARGET_C_EMIT_H

#include "plan/layer/kernel.h"
#include "target/output.h"

Output c_emit(Context *cx, const Plan *plan, const PlanTarget *target, const EmitOptions *options);

#endif
