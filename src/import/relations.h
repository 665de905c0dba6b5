/* Finds how a scalar follows from the sizes so far, so that `n` and `n + 1` from the same data are
 * formulas of one symbol, which need no check against each other. */
#ifndef INGOT_IMPORT_RELATIONS_H
#define INGOT_IMPORT_RELATIONS_H

#include "graph/graph.h"

/* The scalar at a row-major position. Lists are taken apart, so that a value is the same node
 * whichever list it is in. */
Node *build_element(Graph *g, Node *list, int64_t position);

/* Whether an integer scalar is a formula of what is given or learned already, and if so which. */
bool find_formula(Graph *g, Node *scalar, Size *size);
/* The integer scalar that `scalar` only adds known sizes to, or multiplies by them. */
Node *find_source(Graph *g, Node *scalar);

#endif
