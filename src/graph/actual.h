/* Types and nodes as they are in one run: with each symbol at its `value`. */
#ifndef INGOT_GRAPH_ACTUAL_H
#define INGOT_GRAPH_ACTUAL_H

#include "graph/node.h"

Type type_actual(Context *cx, Type type);
/* A copy with fixed sizes in its type, its attributes and its inputs' types. It is in no graph. */
const Node *node_actual(Context *cx, const Node *node);

#endif
