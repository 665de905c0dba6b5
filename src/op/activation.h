/* Activations that every format has, spelled once in elementwise operations. */
#ifndef INGOT_OP_ACTIVATION_H
#define INGOT_OP_ACTIVATION_H

#include "graph/graph.h"

Node *build_sigmoid(Graph *g, Node *x);
/* clamp(alpha * x + beta, 0, 1) */
Node *build_hard_sigmoid(Graph *g, Node *x, double alpha, double beta);
Node *build_hard_swish(Graph *g, Node *x);
/* x, or x * slope where x is negative. */
Node *build_leaky_relu(Graph *g, Node *x, Node *slope);
Node *build_elu(Graph *g, Node *x, double alpha);
Node *build_gelu(Graph *g, Node *x, bool tanh_approximation);
/* -1, 0 or 1; a NaN stays one. */
Node *build_sign(Graph *g, Node *x);

#endif
