/* Normalisations that other operators are built from. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_NORMALIZATION_H
#define INGOT_IMPORT_ONNX_OPERATORS_NORMALIZATION_H

#include "import/onnx/translation.h"

/* Softmax of `x` along the call's `axis`, with the meaning that it had in `opset`. */
Node *onnx_softmax(Call *call, Node *x, int64_t opset);

#endif
