/* Movement by indices that may come from data. As in NumPy's advanced indexing, there is one index
 * tensor for each axis of `data`, and they broadcast together; an iota stands for an axis that is
 * simply carried over. A negative index counts from the end, and any index is then held inside its
 * axis, so that no data can make generated code leave a tensor. An index that the model itself
 * supplies goes through op/checked.h first. */
#ifndef INGOT_OP_GATHER_H
#define INGOT_OP_GATHER_H

#include "op/checked.h"

extern const Operator op_gather, op_scatter;

ScalarOp scatter_combine(const Node *node);
/* An int32 from 0 to size - 1. */
Expr *lower_held_index(Lowering *lw, Expr *index, Size size);

/* result[i] = data[indices[0][i], indices[1][i], ...] */
Node *build_gather(Graph *g, Node *data, Node *const *indices);

/* A copy of `data` where, in row-major order of i, the element at the indices becomes
 * `combine(element, updates[i])`. SCALAR_SELECT replaces it. */
Node *build_scatter(Graph *g, Node *data, Node *const *indices, Node *updates, ScalarOp combine);

/* Each of these returns the index tensors of a familiar form of indexing, for either builder. */

/* Every element, where it is. */
Node **indices_all(Graph *g, Type data);
/* NumPy's take, where the first `batch_axes` of data and indices go together. */
Node **indices_take(Graph *g, Type data, Node *indices, int axis, int batch_axes);
/* NumPy's take_along_axis; ONNX's GatherElements. */
Node **indices_along_axis(Graph *g, Type data, Node *indices, int axis);
/* GatherND: the last axis of `indices` holds coordinates, which are checked. */
Node **indices_nd(Graph *g, Type data, Node *indices, int batch_axes, Counting counting);

/* What a block does that would not lie inside the data. */
typedef enum { OVERHANG_FAILS, OVERHANG_MOVES } Overhang;

/* A block of shape `block` at scalar `starts`. A NULL start is 0. */
Node **indices_block(Graph *g, Type data, Node *const *starts, Type block, Overhang overhang);

Node *build_take(Graph *g, Node *data, Node *indices, int axis);
/* Rows of a table, at indices that are checked. */
Node *build_checked_rows(Graph *g, Node *table, Node *indices, Counting counting);

#endif
