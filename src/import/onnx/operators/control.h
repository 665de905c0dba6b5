/* What the operators with subgraphs share. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_CONTROL_H
#define INGOT_IMPORT_ONNX_OPERATORS_CONTROL_H

#include "import/onnx/container.h"
#include "import/onnx/translation.h"

Values call_body(Call *call, const Onnx__Graph *body, Values inputs, int least_outputs);
/* For a body that the model runs only if `condition` holds. */
Values call_guarded_body(Call *call, Node *condition, const Onnx__Graph *body, Values inputs,
                         int least_outputs);
/* Returns the first. */
Node *call_set_outputs(Call *call, Values outputs);

/* A bool scalar. */
Node *build_has_trips(Graph *g, Size trips);

#endif
