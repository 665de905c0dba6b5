/* Models scale a size in floats and round it, as in ceil(height / 32.0). Fractions have no formula,
 * but the rounded result often has one, and a shape made from it then stays known. */
#ifndef INGOT_OP_ROUNDED_SIZES_H
#define INGOT_OP_ROUNDED_SIZES_H

#include "graph/graph.h"

/* An elementwise node as a node of sizes, if it rounds a function of sizes and a formula gives the
 * same in every run. Otherwise the node itself. */
Node *fold_rounded_sizes(Graph *g, Node *node);

#endif
