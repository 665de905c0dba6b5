/* The constants that a file stores. */
#ifndef INGOT_IMPORT_TFLITE_STORED_H
#define INGOT_IMPORT_TFLITE_STORED_H

#include "graph/leaf.h"
#include "import/tflite/model.h"

/* Integers of few bits get a byte each, and blockwise weights come dequantised. */
Node *stored_constant(Graph *g, const Subgraph *subgraph, const ModelTensor *tensor);

#endif
