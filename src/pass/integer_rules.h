/* What the two halves of the integer pass share. */
#ifndef INGOT_PASS_INTEGER_RULES_H
#define INGOT_PASS_INTEGER_RULES_H

#include "op/map.h"
#include "op/pool.h"
#include "op/quantize.h"

/* integer_sink.c: dequantize moves towards the outputs. */
Rule sink_past_movement, sink_past_concat, sink_past_product, sink_past_sum, sink_past_scaling,
    sink_past_bias;

/* integer_raise.c: quantize moves towards the inputs. */
Rule meet_dequantize, raise_quantize, fold_clamp;

/* Whether `node` is this quantize or dequantize, with one constant, positive float32 scale and one
 * constant zero point; if so, gives them. */
bool converts_whole(const Node *node, const Operator *op, Quantization *quantization);
/* The same for a dequantize of 8-bit values. */
bool dequantizes_bytes(const Node *node, Quantization *quantization);
/* A dequantize of int32 sums, with constant scales and zero points. */
bool dequantizes_sums(const Node *node);
bool quantization_equal(Quantization a, Quantization b);

/* Movement and max pooling of the first input, which commute with either conversion. */
bool selects_elements(const Node *node);

/* The dequantize of the same sums with the bias inside, for an `add` of a constant to dequantised
 * sums. NULL for anything else, or if rounding the bias would move it by more than `slack`. */
Node *with_integer_bias(Graph *g, const Node *add, double slack);
/* The dequantize of a pool's or a reduction's sums over dequantised bytes, or NULL. */
Node *as_integer_sums(Graph *g, const Node *node);

#endif
