/* Rounds one matrix, a strip at a time, so that its floats are never copied whole. */
#ifndef INGOT_PASS_SHRINK_ROUNDING_H
#define INGOT_PASS_SHRINK_ROUNDING_H

#include "pass/shrink/guide.h"
#include "pass/shrink/shrink.h"

/* Why the form cannot hold these values, or NULL. */
const char *rounding_obstacle(Context *cx, const Tensor *rows, WeightForm form);

/* Fills in the matrix, in the weight's form and format, and what that loses. The guide is
 * for codes, and may be empty. */
void round_weight(Graph *g, Weight *weight, Guide guide);

#endif
