/* Where operands must have the same size, an operator wants the same formula. These make it so for
 * sizes that vary, and leave to each run the check that they really are equal. Fixed sizes that
 * differ are left as they are, for the operator to refuse. */
#ifndef INGOT_OP_AGREE_H
#define INGOT_OP_AGREE_H

#include "graph/varying.h"

/* The same elements, in a type with other formulas for the same sizes. */
extern const Operator op_same_size;

/* Of two sizes that must be equal, the one to go on with. */
Size agreed_size(Size a, Size b);
Node *build_same_size(Graph *g, Node *x, int axis, Size size);
/* The same for every axis, if the ranks are equal. */
Node *build_same_shape(Graph *g, Node *x, Type shape);

/* What those were applied to. */
const Node *without_size_checks(const Node *node);

/* What two sizes broadcast to. One that varies may be 1 in some runs and not in others. */
Size broadcast_size(Graph *g, Size a, Size b);
/* Whether `size` is `part`, or came from broadcasting it with others. */
bool is_broadcast_of(const Graph *g, Size size, Size part);
/* `x` with this size along an axis, unless that axis has the fixed size 1. */
Node *build_stretched(Graph *g, Node *x, int axis, Size size);
/* Stretches nodes of one rank along their first `axes` axes, until they broadcast together. */
void agree_to_broadcast(Graph *g, Node **nodes, int count, int axes);

#endif
