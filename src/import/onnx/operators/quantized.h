/* Dynamic quantisation, which recurrent layers share. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_QUANTIZED_H
#define INGOT_IMPORT_ONNX_OPERATORS_QUANTIZED_H

#include "import/onnx/translation.h"
#include "op/integer_product.h"

/* Quantises the floats `x` to their own range, and returns their product with `weights` as floats.
 */
Node *onnx_dynamic_matmul(Graph *g, Node *x, Quantized weights);

#endif
