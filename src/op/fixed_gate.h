/* The sigmoid and tanh of TensorFlow Lite's integer LSTM, from 16 bits to 16 bits in an int32. */
#ifndef INGOT_OP_FIXED_GATE_H
#define INGOT_OP_FIXED_GATE_H

#include "graph/graph.h"

extern const Operator op_fixed_gate;

typedef struct {
    int64_t integer_bits; /* of the exponential's argument, which for tanh is twice the input */
    int64_t is_tanh;
    int64_t may_change; /* another training may give it other integer bits */
} FixedGate;

const FixedGate *fixed_gate_of(const Node *node);

/* The input has this many integer bits, at most 6, and the result has none. */
Node *build_fixed_sigmoid_16(Graph *g, Node *x, int integer_bits);
Node *build_fixed_tanh_16(Graph *g, Node *x, int integer_bits, bool may_change);

Node *build_saturate_16(Graph *g, Node *x);
/* a * b / 2^15, with ties upward. */
Node *build_multiply_high_16(Graph *g, Node *a, Node *b);

#endif
