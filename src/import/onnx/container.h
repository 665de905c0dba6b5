/* Sequences and optional values under their names. Each stands in a frame as a node that belongs
 * to no graph, and only a translation that has `containers` is given one. */
#ifndef INGOT_IMPORT_ONNX_CONTAINER_H
#define INGOT_IMPORT_ONNX_CONTAINER_H

#include "import/onnx/sequence.h"

typedef struct {
    Node *is_present; /* a bool scalar */
    Node *content;    /* a tensor or a sequence; NULL if it is absent in every run */
} Optional;

Node *sequence_value(Context *cx, Sequence sequence);
Node *optional_value(Context *cx, Optional optional);
/* Each is NULL for any other value. */
const Sequence *value_as_sequence(const Node *value);
const Optional *value_as_optional(const Node *value);
bool value_is_container(const Node *value);

/* What an optional value holds, in a run that fails if it is absent. Any other value as it is. */
Node *value_content(Graph *g, Node *value);
/* The same, but refuses the other kind of value. `name` is the model's own. */
Node *value_require_tensor(Graph *g, Node *value, const char *name);
Sequence value_require_sequence(Graph *g, Node *value, const char *name);

#endif
