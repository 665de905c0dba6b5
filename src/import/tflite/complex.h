/* A complex tensor is a float one with a last axis of 2: the real part, and the imaginary part.
 * That is how it lies in memory, too. */
#ifndef INGOT_IMPORT_TFLITE_COMPLEX_H
#define INGOT_IMPORT_TFLITE_COMPLEX_H

#include "import/tflite/step.h"

bool has_complex_tensor(const Subgraph *subgraph, const ModelOperator *source);
/* What converts the operator then, or NULL if it is not written for those. */
Converter *complex_converter(const Builtin *builtin);

/* Refuses an input that is not complex. */
Node *step_complex_input(const Step *step, int position);

/* Has the builtin `twin` do the step's work, on the first `count` inputs and with its own options.
 * If the tensors are complex it is applied to each part, so it must only move, add or choose. */
void step_apply_twin(Step *step, ModelOperator twin, int count);

#endif
