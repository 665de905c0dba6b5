/* Results whose length the data decides. Each is computed into room for the most that it can be,
 * with a count. An importer then learns the count as a size, and cuts the result to it. */
#ifndef INGOT_OP_SELECTION_H
#define INGOT_OP_SELECTION_H

#include "graph/graph.h"

extern const Operator op_true_positions;

typedef struct {
    Node *items; /* int32 [capacity]; only the first `count` mean anything */
    Node *count; /* an int32 scalar */
} Selection;

/* Takes apart an int32 list that holds the count, and then the items. */
Selection selection_in(Graph *g, Node *list, Size capacity);

/* The row-major positions of the elements that are not zero. */
Selection build_true_positions(Graph *g, Node *x);
/* From row-major positions [count] in `shape`, their coordinates [count, rank]. */
Node *build_coordinates(Graph *g, Node *positions, Type shape);

typedef struct {
    Selection firsts; /* where each distinct slice first occurs */
    Node *groups;     /* int32: for every slice, which of those it equals */
} Distinct;

/* Among the slices along axis 0, in ascending order or else in order of appearance. All NaNs are
 * one value. */
Distinct build_distinct(Graph *g, Node *x, bool sorted);

#endif
