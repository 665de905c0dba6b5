/* Runs a layer's loops in floats, and finds the values that its hardware has no room for. */
#ifndef INGOT_TARGET_CALYX_RANGE_H
#define INGOT_TARGET_CALYX_RANGE_H

#include "target/calyx/design.h"

/* A value out of range, and the integer bits that --fixed-point needs for it. */
typedef struct {
    double value;
    int bits; /* 0 if there is no such value; over MAX_WORD_BITS if no format holds it */
} Excess;

/* The one that needs more bits. */
Excess excess_larger(Excess a, Excess b);
/* Of a value in the tensor's memory. */
Excess excess_in_memory(const Design *design, const Placement *placement, double value);

/* `memories` holds each storage's elements, by id. Returns the worst value on the way to a result
 * that changes it; the results themselves are the caller's to check. */
Excess range_evaluate(Context *cx, const Design *design, const Layer *layer,
                      uint8_t *const *memories);

#endif
