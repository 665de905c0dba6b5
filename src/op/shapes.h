/* Shapes that a model leaves partly unsaid, in the ways that several formats do. */
#ifndef INGOT_OP_SHAPES_H
#define INGOT_OP_SHAPES_H

#include "graph/graph.h"

/* What a -1 in a reshape stands for: the size that makes the elements come out even. */
Size missing_size(Context *cx, Size elements, Type others);
/* Drops every axis of size 1. A run fails if a size that varies is 1. */
Node *build_squeeze_all(Graph *g, Node *x);
/* Unlike a constant, its sizes may vary. */
Node *build_zeros(Graph *g, Type type);

#endif
