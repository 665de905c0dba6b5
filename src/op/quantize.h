/* Quantisation is arithmetic, not a property of a tensor. These operators round exactly as the
 * source framework does, and no pass reassociates them. */
#ifndef INGOT_OP_QUANTIZE_H
#define INGOT_OP_QUANTIZE_H

#include "base/fixed_point.h"
#include "graph/graph.h"

extern const Operator op_requantize, op_requantize_once, op_quantize, op_dequantize,
    op_rescaled_add;

/* What a rescaled value becomes: clamp(value + zero, low, high), stored as `dtype`. */
typedef struct {
    int64_t dtype; /* a DType, widened so that there is no padding */
    int64_t zero, low, high;
} Narrowing;

/* The whole range of `dtype`. */
Narrowing narrowing_to(DType dtype, int64_t zero);
/* For either requantize, or a rescaled add. */
const Narrowing *narrowing_of(const Node *node);

/* TensorFlow Lite's double rounding of an int32. There is one scale, or one for each position along
 * the last axis. The node's inputs are the value, the multipliers and the shifts. */
Node *build_requantize(Graph *g, Node *x, const FixedScale *scales, int64_t count, Narrowing to);
/* ONNX's rounding: the float32 product of an int32 and `scale`, which broadcasts, to even. The
 * node's inputs are the value and the scale. */
Node *build_requantize_float(Graph *g, Node *x, Node *scale, Narrowing to);
bool requantize_is_float(const Node *node);
/* TVM's single rounding, with ties upward. The multipliers and shifts, which broadcast, are as in
 * a FixedScale, with shifts from -32 to 30. They are the node's inputs after the value. */
Node *build_requantize_once(Graph *g, Node *x, Node *multipliers, Node *shifts, Narrowing to);
/* What it multiplies by: a constant's value for one channel, or a float32 node for all.
 * That node is NULL for fixed-point scales that are only known at run time. */
double requantize_factor(const Node *node, int64_t channel);
Node *build_requantize_factor(Graph *g, const Node *node);

/* clamp(round(x / scale) + zero), in the type of `zero`. Both broadcast to x. `rounding` is
 * SCALAR_ROUND_EVEN for ONNX and SCALAR_ROUND_AWAY for TensorFlow Lite. */
Node *build_quantize(Graph *g, Node *x, Node *scale, Node *zero, ScalarOp rounding);
/* (x - zero) * scale, in the type of `scale`. */
Node *build_dequantize(Graph *g, Node *x, Node *scale, Node *zero);
/* The same for those three as constants, with values of up to 16 bits and a float32 result. Folding
 * its steps one by one would keep three more copies of a model's weights. */
Node *build_dequantized_constant(Graph *g, Node *const *in, Type shape);

/* Returns a model's scales, or refuses a constant among them that is infinite or NaN. */
Node *checked_scale(Graph *g, Node *scale);
/* The same for scales that values are divided by, which may not all be 0 either. Some may: that is
 * how a channel of zeros is stored. */
Node *checked_result_scale(Graph *g, Node *scale);

/* Keeps the real scale of an integer tensor for training, if it is one known number. */
void note_scale(Graph *g, Node *integers, const Node *scale);

/* For either: whether one constant scale and zero point serve all elements. */
bool conversion_is_per_tensor(const Node *node, Quantization *quantization);

/* TensorFlow Lite's quantised sum: each operand becomes rescale((x - zero) << headroom), and their
 * sum, or difference, is rescaled again. */
typedef struct {
    Narrowing to;
    int64_t zeros[2];
    int64_t headroom, subtract;
    FixedScale scales[2], output_scale;
} RescaledAdd;

const RescaledAdd *rescaled_add_of(const Node *node);
Node *build_rescaled_add(Graph *g, Node *a, Node *b, RescaledAdd add);

/* table[x - least value of x's type], for an 8-bit x and a table of 256 entries. */
Node *build_lookup(Graph *g, Node *x, Node *table);
/* Every value of an 8-bit type, as int32 in the order of such a table. */
Node *build_lookup_domain(Graph *g, DType dtype);

#endif
