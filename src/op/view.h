/* Movement that only changes how elements are addressed. Each builder returns its input where the
 * operation would change nothing, and takes negative axes as counted from the end. */
#ifndef INGOT_OP_VIEW_H
#define INGOT_OP_VIEW_H

#include "graph/graph.h"

extern const Operator op_reshape, op_transpose, op_broadcast, op_slice;

/* Element i of an axis comes from start + i * step. A step may be negative. */
typedef struct {
    Size start[MAX_RANK], step[MAX_RANK];
} Slice;

AxisOrder transpose_order(const Node *node);
const Slice *slice_of(const Node *node);

/* Turns a negative axis into a positive one, and refuses one that is out of range. */
int checked_axis(Graph *g, int64_t axis, int rank);

/* These take only the sizes from `shape`, not its element type. Where sizes vary, each run
 * checks that they fit. */
Node *build_reshape(Graph *g, Node *x, Type shape);
Node *build_broadcast(Graph *g, Node *x, Type shape);
Node *build_slice(Graph *g, Node *x, Slice slice, Type shape);

Node *build_transpose(Graph *g, Node *x, AxisOrder order);
Node *build_move_axis(Graph *g, Node *x, int from, int to);
Node *build_slice_axis(Graph *g, Node *x, int axis, Size start, Size step, Size count);
Node *build_reverse(Graph *g, Node *x, int axis);

/* `axis` is a position in the result. */
Node *build_unsqueeze(Graph *g, Node *x, int axis);
Node *build_squeeze(Graph *g, Node *x, AxisSet axes);
/* Adds leading axes of size 1. */
Node *build_with_rank(Graph *g, Node *x, int rank);
/* Lays the elements of `x` along one axis of a tensor whose other axes have size 1. */
Node *build_along_axis(Graph *g, Node *x, int rank, int axis);
/* Repeats the whole axis (a b a b), or each of its elements (a a b b). */
Node *build_tile_axis(Graph *g, Node *x, int axis, Size times);
Node *build_repeat_elements(Graph *g, Node *x, int axis, Size times);

/* A reshape falls into independent groups of axes. Starting from axes *from_end and *to_end, this
 * advances both past the next group. It returns false when there is none. */
bool reshape_next_group(Context *cx, Type from, Type to, int *from_end, int *to_end);

#endif
