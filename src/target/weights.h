/* A plan's constants and first states as one block of bytes. */
#ifndef INGOT_TARGET_WEIGHTS_H
#define INGOT_TARGET_WEIGHTS_H

#include "plan/plan.h"
#include "target/output.h"

typedef struct {
    OutputFile file; /* NAME.weights */
    int64_t bytes;
    int64_t *offsets; /* by storage id; each is a multiple of the plan's alignment */
} Weights;

Weights weights_lay_out(Context *cx, const Plan *plan, const char *name);

#endif
