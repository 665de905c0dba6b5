/* Exact int32 sums of (x - x.zero) * (weights - weights.zero) for 8-bit operands. Whatever the zero
 * points are, and even if they are known only at run time, the product itself stays one of 8-bit
 * values, with int8 weights if those are constant; corrections are added to its result. */
#ifndef INGOT_OP_INTEGER_PRODUCT_H
#define INGOT_OP_INTEGER_PRODUCT_H

#include "op/product.h"

/* real = scale * (values - zero). The builders here do not use the scale. */
typedef struct {
    Node *values, *scale, *zero;
} Quantized;

/* Both zero points broadcast to the result. */
Node *build_integer_matmul(Graph *g, Quantized x, Quantized weights);
/* The image has one zero point, and the weights have one or one for each filter. */
Node *build_integer_convolution(Graph *g, Quantized image, Quantized weights,
                                Convolution convolution);

/* values - zero, as int16. */
Node *build_centred(Graph *g, Node *values, Node *zero);
/* If these weights are bytes, or bytes centred on one zero point: those bytes, and that zero point.
 * Otherwise NULL. */
Node *centred_bytes(Node *weights, int64_t *zero);

#endif
