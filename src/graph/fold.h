/* Constant folding, by running an operator's own definition. */
#ifndef INGOT_GRAPH_FOLD_H
#define INGOT_GRAPH_FOLD_H

#include "graph/graph.h"

/* Whether the value of `node` is known now. Composites are left for passes to recognise. */
bool fold_node(Context *cx, const Node *node, Tensor *value);

/* The value of `node`, however it is built, or NULL if it depends on something known only at run
 * time. `input_values` has an entry, which may be NULL, for each input of the graph. */
const Tensor *fold_deeply(const Graph *g, const Node *node, const Tensor *const *input_values);

/* Replaces a composite by its parts. */
Rule spell_out;
/* The same, as a node that may belong to no graph of the caller's. It is a constant, or a list of
 * sizes, if the value is known that well. */
const Node *fold_as_far_as_known(const Graph *g, const Node *node,
                                 const Tensor *const *input_values);

#endif
