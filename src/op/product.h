/* Matrix products and convolutions. Integer ones are exact sums of (x - input_zero) * weight in the
 * accumulator type of x, whatever the weights' own type: an importer takes a zero point off the
 * weights by widening them. Bias and requantisation are nodes of their own. */
#ifndef INGOT_OP_PRODUCT_H
#define INGOT_OP_PRODUCT_H

#include "op/window.h"

extern const Operator op_matmul, op_convolution;

bool is_product(const Node *node);
/* Whether this is a constant so far from overflowing that it may be multiplied into weights or
 * into a bias. Infinite terms of both signs would sum to NaN. */
bool is_moderate(const Node *node);
/* Whether this constant may be added to a float product in another order than the model's. Adding a
 * large one rounds the sum coarsely, which is how some models round on purpose. */
bool is_small_bias(const Node *node);

typedef struct {
    Window window; /* padding counts as input_zero, so it adds nothing */
    int64_t groups;
    int64_t input_zero;
} Convolution;

const Convolution *convolution_of(const Node *node);
/* For either operator. */
int64_t product_input_zero(const Node *node);

/* NumPy's matmul: batch axes broadcast, and a vector operand loses its axis again. */
Node *build_matmul(Graph *g, Node *x, Node *weights, int64_t input_zero);

/* The image is [batch, spatial..., channels] and the weights [outputs, taps..., channels / groups].
 * The window's sizes are taken from the weights. */
Node *build_convolution(Graph *g, Node *image, Node *weights, Convolution convolution);

/* The weights have the same layout. Input position i adds to output i * stride + tap * dilation;
 * `before` and `after` are then cut from that output, and a negative amount extends it. */
Node *build_transposed_convolution(Graph *g, Node *image, Node *weights, Convolution convolution);

#endif
