/* Ways to see what an operand is made from, under the views that an exporter has put on it. */
#ifndef INGOT_PASS_CACHED_OPERAND_H
#define INGOT_PASS_CACHED_OPERAND_H

#include "graph/graph.h"

const Node *under_views(const Node *node);
/* The views from `old` up to `top`, but of `fresh`. */
Node *viewed_alike(Graph *g, const Node *top, const Node *old, Node *fresh);
/* `x` without its repeats, if it has each position along `axis` several times in a row; or NULL. */
Node *without_repeats(Graph *g, Node *x, int axis);

#endif
