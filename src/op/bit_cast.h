/* The same bits as another element type. */
#ifndef INGOT_OP_BIT_CAST_H
#define INGOT_OP_BIT_CAST_H

#include "graph/graph.h"

extern const Operator op_bit_cast;

/* Refuses a type with another number of bits. A byte that becomes a bool is true unless it is 0. */
Node *build_bit_cast(Graph *g, Node *x, DType dtype);

#endif
