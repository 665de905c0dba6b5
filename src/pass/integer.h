/* Turns float operators between dequantize and quantize, as in ONNX's QDQ models, into integer
 * ones. Each dequantize is pushed towards the outputs and each quantize towards the inputs; where
 * two meet, they cancel or become one requantize. What is left computes in float, as written.
 * A result may differ by one step from the float arithmetic, where that was close to a tie. */
#ifndef INGOT_PASS_INTEGER_H
#define INGOT_PASS_INTEGER_H

#include "graph/graph.h"

/* A product of two activations stays in float, unless the target has a kernel for it in bytes. */
Graph *pass_integer(const Graph *graph, bool multiplies_activations);

#endif
