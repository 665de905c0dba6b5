/* Runs the float graph on samples, to see what its weights are multiplied by, and afterwards what
 * rounding them has cost. */
#ifndef INGOT_PASS_SHRINK_TRIAL_H
#define INGOT_PASS_SHRINK_TRIAL_H

#include "pass/shrink/choice.h"
#include "pass/shrink/guide.h"

typedef struct Trial Trial;

Trial *trial_new(const Graph *graph, const Readings *readings, Samples samples);

/* Adds the input of each product to its moments. Those go by node id, and may be NULL. */
void trial_observe(Trial *trial, Moments *const *moments);

/* For weights that have their matrices. Fills in the loss of each one's results too. */
Outcome trial_measure(Trial *trial, bool rounds_inputs);

#endif
