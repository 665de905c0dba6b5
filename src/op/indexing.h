/* Forms of indexing that several formats have, spelled once in slices and gathers. */
#ifndef INGOT_OP_INDEXING_H
#define INGOT_OP_INDEXING_H

#include "graph/graph.h"

/* Python's x[begin:end:step] along one axis: a negative bound counts from the end, and both are
 * held to the axis. */
Node *build_slice_between(Graph *g, Node *x, int axis, Size begin, Size end, int64_t step);

/* Reverses the first `lengths[i]` elements along `axis`, for each i along `batch_axis`. */
Node *build_reverse_sequences(Graph *g, Node *x, Node *lengths, int axis, int batch_axis);

/* Whether each of `depth` positions along a new `axis` is the one that `indices` names. */
Node *build_one_hot(Graph *g, Node *indices, int axis, Size depth);

#endif
