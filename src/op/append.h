/* Growing a cache. */
#ifndef INGOT_OP_APPEND_H
#define INGOT_OP_APPEND_H

#include "graph/graph.h"

extern const Operator op_append;

/* `cache`, with `values` from position `start` of one axis on, and from 0 of the others. The caller
 * sees to it that they fit, and that nothing reads `cache` there. */
Node *build_append(Graph *g, Node *cache, Node *values, int axis, Size start);
/* The same where the values may replace what others read. A plan does that last of all. */
Node *build_late_append(Graph *g, Node *cache, Node *values, int axis, Size start);
bool appends_late(const Node *node);
/* Whether `node` appends to a state. It then lies where that does, and writes only its values. */
bool appends_in_place(const Node *node);

#endif
