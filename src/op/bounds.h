/* What is known at compile time about the values of an integer node. */
#ifndef INGOT_OP_BOUNDS_H
#define INGOT_OP_BOUNDS_H

#include "graph/graph.h"

/* Whether every element lies in `allowed`, whatever the model's inputs are. */
bool is_proved_within(Graph *g, const Node *node, Range allowed);
/* All that its elements can be, in any run. */
Range proved_range(Graph *g, const Node *node);

#endif
