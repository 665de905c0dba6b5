/* Interval arithmetic over the scalar operations. */
#ifndef INGOT_LOOP_RANGE_H
#define INGOT_LOOP_RANGE_H

#include "loop/scalar.h"

/* Bounds the mathematical result of `op` on integers; false when no bound is known. */
bool range_apply(ScalarOp op, Range a, Range b, Range *result);

bool range_within(Range inner, Range outer);

#endif
