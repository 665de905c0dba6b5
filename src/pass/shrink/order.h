/* Rounds a graph's weights, with samples if there are any. The moments of all layers could take
 * more memory than the model, so the samples may be run several times, for some layers each time.
 */
#ifndef INGOT_PASS_SHRINK_ORDER_H
#define INGOT_PASS_SHRINK_ORDER_H

#include "pass/shrink/trial.h"

/* Gives a matrix to each weight that is to have one. `trial` may be NULL. */
void round_in_order(Graph *g, const Readings *readings, Trial *trial);

#endif
