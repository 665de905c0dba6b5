/* Checks that a forest is one, and finds an order in which to pack each tree. */
#ifndef INGOT_OP_FOREST_ORDER_H
#define INGOT_OP_FOREST_ORDER_H

#include "op/forest.h"

typedef LIST(int) TreeOrder;

/* The same forest, where each chain of tests for equality that lead to one node is a single test.
 * That is how LightGBM's sets of categories arrive. */
Forest forest_with_sets(Context *cx, const Forest *forest);

/* For each tree, the nodes that its root reaches, children first. Refuses a cycle, and a feature
 * that is not below `features`. */
const TreeOrder *forest_orders(Graph *g, const Forest *forest, int64_t features);

#endif
