/* The constants that a file stores. */
#ifndef INGOT_IMPORT_TFLITE_STORED_H
#define INGOT_IMPORT_TFLITE_STORED_H

#include "graph/leaf.h"
#include "import/tflite/model.h"

/* Integers of few bits get a byte each, sparse weights come with their zeros, and blockwise ones
 * dequantised. */
Node *stored_constant(Graph *g, const Subgraph *subgraph, const ModelTensor *tensor);

#endif
