/* Indices and other operands that a model takes from its data. The frameworks stop at one that is
 * out of range, and so does a run: the check is a layer of its own, which hands on only values that
 * are safe to use. */
#ifndef INGOT_OP_CHECKED_H
#define INGOT_OP_CHECKED_H

#include "graph/graph.h"

extern const Operator op_checked;

/* What the message calls the value. */
typedef enum {
    CHECKED_INDEX,
    CHECKED_START,
    CHECKED_LENGTH,
    CHECKED_LABEL,
    CHECKED_POSITION,
    CHECKED_ABSENCE,
    CHECKED_DIVISOR,
    CHECKED_ROOT,
    CHECKED_CATEGORY
} Checked;

/* Whether a negative index counts from the end of its axis, or is an error. */
typedef enum { FROM_START_ONLY, FROM_EITHER_END } Counting;

/* `values`, which must lie in `allowed`, whose ends may be sizes that vary. If that is proved, the
 * result is `values` itself, and a constant that breaks it is refused. Otherwise the result is
 * int32, with negative values counted back from allowed.high + 1. */
Node *build_checked(Graph *g, Node *values, Range allowed, Checked what);
/* The same, for indices into an axis of this size. */
Node *build_checked_index(Graph *g, Node *indices, Size size, Counting counting);

/* `divisor`, which as an integer may not be 0. Floats pass unchecked. */
Node *build_checked_divisor(Graph *g, Node *divisor);
/* `root`, which was taken of the integers `x`. They may not be negative. */
Node *build_checked_root(Graph *g, Node *root, Node *x);

/* Of the result's values. */
Range checked_range(const Node *node);

/* Some targets compute both sides of a branch, and work that a loop does not change is done before
 * it. So importers say when the model itself would run the nodes that they are about to add: only
 * then does a check report anything. Returns what to pass to guard_leave. */
Node *guard_enter(Graph *g, Node *condition);
void guard_leave(Graph *g, Node *outer);
/* `condition`, but false where the guard is. It keeps a loop in a branch that is not taken from
 * starting, since that one might never end. */
Node *guard_and(Graph *g, Node *condition);

#endif
