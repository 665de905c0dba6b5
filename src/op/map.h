/* Elementwise operations. The builders broadcast as NumPy does, want equal element types, and
 * compute 16-bit floats in float32, rounding each result. */
#ifndef INGOT_OP_MAP_H
#define INGOT_OP_MAP_H

#include "graph/leaf.h"
#include "graph/varying.h"

extern const Operator op_map;

bool map_is(const Node *node, ScalarOp op);
ScalarOp map_operation(const Node *node);

Node *build_unary(Graph *g, ScalarOp op, Node *x);
Node *build_binary(Graph *g, ScalarOp op, Node *a, Node *b);
Node *build_select(Graph *g, Node *condition, Node *if_true, Node *if_false);
Node *build_cast(Graph *g, Node *x, DType dtype);

Node *build_add(Graph *g, Node *a, Node *b);
Node *build_subtract(Graph *g, Node *a, Node *b);
Node *build_multiply(Graph *g, Node *a, Node *b);
Node *build_divide(Graph *g, Node *a, Node *b);

/* A scalar in the element type of `like`. */
Node *build_like(Graph *g, const Node *like, double real);
/* `x op real` */
Node *build_with(Graph *g, ScalarOp op, Node *x, double real);
/* `x op size` */
/* The same, with a number that another training may change: see graph/replaceable.h. */
Node *build_with_replaceable(Graph *g, ScalarOp op, Node *x, double real);
Node *build_with_size(Graph *g, ScalarOp op, Node *x, Size size);
/* Leaves out a bound that the type cannot pass, such as an infinite one. */
Node *build_clamp(Graph *g, Node *x, double low, double high);
/* For bounds that another training may change, so that they may matter then if not now. */
Node *build_replaceable_clamp(Graph *g, Node *x, double low, double high);

/* Python's // and %: the quotient rounds down, and the remainder has the divisor's sign. */
Node *build_floor_divide(Graph *g, Node *a, Node *b);
Node *build_floor_remainder(Graph *g, Node *a, Node *b);

/* A half or tiny type as its widened one; anything else as it is. */
Node *build_widened(Graph *g, Node *x);

/* Gives the nodes one rank, by adding leading axes. */
void align_ranks(Graph *g, Node **nodes, int count);
/* The same, and gives sizes that vary one formula along each axis. */
void align_to_broadcast(Graph *g, Node **nodes, int count);

#endif
