/* The operators without inputs. They live here because the graph itself makes constants. */
#ifndef INGOT_GRAPH_LEAF_H
#define INGOT_GRAPH_LEAF_H

#include "graph/graph.h"

extern const Operator op_constant, op_input, op_state, op_iota;

/* The tensor's data must live as long as the context. */
Node *build_constant(Graph *g, Tensor value);
/* The same, but only the tensor says whether it is replaceable, and not its type. */
Node *build_constant_as_given(Graph *g, Tensor value);
/* Copies row-major data. */
Node *build_array(Graph *g, Type type, const void *data);
Node *build_filled(Graph *g, Type type, Value value);
Node *build_real(Graph *g, DType dtype, double real);
Node *build_integer(Graph *g, DType dtype, int64_t integer);

/* 0, 1, ... as int32 along one axis of a tensor whose other axes have size 1. Unlike a constant, it
 * takes no memory and leaves index arithmetic visible to the loop IR. */
Node *build_iota(Graph *g, int rank, int axis, Size size);
int iota_axis(const Node *node);

Node *build_input(Graph *g, const char *name, Type type, Quantization quantization);
/* Appends to g->states a state that keeps its value; set `next` there to change it. */
Node *build_state(Graph *g, const char *name, Node *initial);

/* The value of a constant node, or NULL for any other. */
const Tensor *constant_of(const Node *node);
/* Whether `node` is a constant whose elements are all the same; if so, gives that value. */
bool constant_is_uniform(const Node *node, Value *value);
bool constant_equals(const Node *node, double real);
/* A constant that varies along its last axis at most. */
bool constant_is_per_channel(const Node *node);
bool inputs_are_constant(const Node *node);

/* The position of an input in g->inputs, or of a state in g->states. */
int leaf_position(const Node *node);

#endif
