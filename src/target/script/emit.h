/* A plan as a loop script: Python that people can read, run, edit and compile again. */
#ifndef INGOT_TARGET_SCRIPT_EMIT_H
#define INGOT_TARGET_SCRIPT_EMIT_H

#include "plan/layer/kernel.h"
#include "target/output.h"

/* The module that a script imports its vocabulary from. */
#define SCRIPT_PRELUDE "ingot_script"

/* The script is the first file. */
Output script_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                   const EmitOptions *options);

#endif
