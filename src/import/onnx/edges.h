/* Only dense tensors go into a model and come out of it. */
#ifndef INGOT_IMPORT_ONNX_EDGES_H
#define INGOT_IMPORT_ONNX_EDGES_H

#include "import/onnx/decode.h"

typedef struct {
    const char *reason, *remedy; /* NULL for a tensor, or where no type is declared */
} EdgeRefusal;

EdgeRefusal edge_refusal(const Onnx__PortType *type, bool is_input);
/* For an output, whatever it is declared as. */
void edge_require_tensor(Context *cx, const Onnx__Port *port, const Node *value);

#endif
