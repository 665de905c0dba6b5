/* How large the values of a node can be, followed through floats too. This chooses the bound of a
 * size that data decides. It overlooks NaN, and the last bits that a sum or a kernel may round
 * differently, so a run must check what it says. op/bounds.h gives proofs. */
#ifndef INGOT_OP_EXTREMES_H
#define INGOT_OP_EXTREMES_H

#include "graph/graph.h"

/* For a node of integers. */
Range expected_range(Graph *g, const Node *node);

#endif
