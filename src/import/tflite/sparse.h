/* Weights that a file stores without their zeros. */
#ifndef INGOT_IMPORT_TFLITE_SPARSE_H
#define INGOT_IMPORT_TFLITE_SPARSE_H

#include "base/tensor.h"
#include "import/tflite/model.h"

/* With the zeros put back. Refuses a description that does not fit the shape or the data. */
Tensor sparse_expanded(Context *cx, const ModelTensor *tensor);

#endif
