/* The constant operands of products, in the form that a product's input needs. */
#ifndef INGOT_IMPORT_TFLITE_WEIGHTS_H
#define INGOT_IMPORT_TFLITE_WEIGHTS_H

#include "import/tflite/quantized.h"

/* For a float input. Quantised weights are turned into floats. */
Node *weights_real(const Step *step, int position);
/* For a quantised input: the weights less their zero point, as int8 if they fit, else int16. */
Node *weights_centred(const Step *step, int position);
/* A quantised constant as float32. */
Node *weights_dequantized(Graph *g, const ModelTensor *tensor, const Tensor *stored);

/* Adds a bias along the last axis, if the operator has that input. */
Node *weights_add_bias(const Step *step, Node *sum, int position);
/* x times the transpose of a matrix with one row for each result. */
Node *weights_apply(const Step *step, Node *x, Node *rows, int64_t input_zero);

#endif
