/* Folds the small tensors in which a model computes its shapes, when some of their elements vary.
 * It runs the operator's own definition, as all folding does, with formulas among the values. */
#ifndef INGOT_GRAPH_FOLD_SIZES_H
#define INGOT_GRAPH_FOLD_SIZES_H

#include "graph/varying.h"

/* Fills in the elements as build_sizes takes them. False if some element is no formula. */
bool fold_sizes(Context *cx, const Node *node, Size result[MAX_LISTED_SIZES]);

#endif
