/* Operators that combine elements along axes. A reduced axis is kept, with size 1. */
#ifndef INGOT_OP_REDUCE_H
#define INGOT_OP_REDUCE_H

#include "graph/graph.h"

extern const Operator op_reduce, op_arg_reduce, op_cumulative, op_top_k;

typedef struct {
    ScalarOp combine;
    AxisSet axes;
} Reduction;

typedef struct {
    ScalarOp combine;
    int axis, exclusive, reverse;
} Cumulative;

const Reduction *reduction_of(const Node *node);
const Cumulative *cumulative_of(const Node *node);
/* How many elements make each result. */
Size reduction_length(Context *cx, Type type, AxisSet axes);

/* `combine` is add, multiply, minimum, maximum, and or or. The result has the input's type. */
Node *build_reduce(Graph *g, Node *x, ScalarOp combine, AxisSet axes);
Node *build_mean(Graph *g, Node *x, AxisSet axes);

/* The int32 position of the greatest or least element: the first such, or the last. */
Node *build_arg_reduce(Graph *g, Node *x, int axis, bool greatest, bool last);

/* Running totals. An exclusive one leaves out the element at its own position. */
Node *build_cumulative(Graph *g, Node *x, ScalarOp combine, int axis, bool exclusive, bool reverse);

/* The int32 positions of the k greatest or least elements, best first; equals keep their order. */
Node *build_top_k(Graph *g, Node *x, int axis, Size k, bool greatest);

#endif
