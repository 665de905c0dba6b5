/* The general matrix product, which ONNX Runtime's quantised operators share. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_MATRIX_H
#define INGOT_IMPORT_ONNX_OPERATORS_MATRIX_H

#include "import/onnx/translation.h"

/* alpha * a * b + beta * c, as the call's attributes say. `c` may be NULL. */
Node *onnx_gemm(Call *call, Node *a, Node *b, Node *c);

#endif
