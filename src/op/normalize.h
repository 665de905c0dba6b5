/* Softmax and normalisation: composites that work on each row along the last axis. */
#ifndef INGOT_OP_NORMALIZE_H
#define INGOT_OP_NORMALIZE_H

#include "graph/graph.h"

extern const Operator op_softmax, op_fixed_softmax, op_normalize, op_rms_normalize;

Node *build_softmax(Graph *g, Node *x, int axis);
Node *build_log_softmax(Graph *g, Node *x, int axis);

/* TensorFlow Lite's fixed-point softmax of 8-bit logits along the last axis. `scale` is beta times
 * the input's scale. The result covers the whole range of `dtype`, which has 8 or 16 bits. The
 * node's second input is a table of the exponential for each distance from the row's maximum. */
Node *build_fixed_softmax(Graph *g, Node *x, double scale, DType dtype);
/* That scale again, to the precision of the table. */
double fixed_softmax_scale(const Node *node);

/* (x - mean) / sqrt(variance + epsilon), over the axes from `first_axis` on. */
Node *build_normalize(Graph *g, Node *x, int first_axis, double epsilon);
/* x / sqrt(mean(x * x) + epsilon) along the last axis. Only the `specialize` pass makes this. */
Node *build_rms_normalize(Graph *g, Node *x, double epsilon);
/* Of either. */
double normalize_epsilon(const Node *node);

#endif
