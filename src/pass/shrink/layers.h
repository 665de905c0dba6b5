/* Computes the readers of weights for the interpreter, from the floats or from their rounded form.
 * All tensors have the sizes of one run. */
#ifndef INGOT_PASS_SHRINK_LAYERS_H
#define INGOT_PASS_SHRINK_LAYERS_H

#include "pass/shrink/multiply.h"
#include "pass/shrink/shrink.h"

/* What a product's filters are multiplied by: dense, with a row for each of its result's. */
Matrix layer_inputs(Context *scratch, const Node *product, const Tensor *input);
/* As block_product_i8 rounds them. */
Matrix inputs_rounded(Context *scratch, Matrix inputs, int64_t block);

/* The values that the generated code will read, as [filters, depth]. */
Tensor rounded_rows(Context *scratch, const Weight *weight);

/* `result` is [inputs.rows][filters]. */
void layer_multiply(Context *scratch, Matrix inputs, const Tensor *rows, float *result);
/* For a product of two tensors with the same batches. */
void layer_multiply_batches(Context *scratch, const Tensor *in, float *result);
/* `in` has the gather's own table, and then its indices. */
void layer_gather(const Node *gather, const Tensor *in, const Tensor *rows, void *result);

#endif
