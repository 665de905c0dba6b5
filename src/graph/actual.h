/* Types and nodes as they are in one run: with each symbol at its `value`. */
#ifndef INGOT_GRAPH_ACTUAL_H
#define INGOT_GRAPH_ACTUAL_H

#include "graph/node.h"

Type type_actual(Context *cx, Type type);
/* A copy with fixed sizes in its type, its attributes and its inputs' types. It is in no graph. */
const Node *node_actual(Context *cx, const Node *node);

/* What one run takes of `data`, which has samples along its first axis, for an input of type
 * `wanted`: a sample, or the least batch if the input has that axis too. Only sizes that vary are
 * taken from the data, and nothing is checked. */
Type type_for_samples(Context *cx, Type wanted, Type data);

#endif
