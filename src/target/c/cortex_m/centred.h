/* Finds the int8 tensor under the int32 arithmetic that an importer has spelled out. */
#ifndef INGOT_TARGET_C_CORTEX_M_CENTRED_H
#define INGOT_TARGET_C_CORTEX_M_CENTRED_H

#include "graph/graph.h"

const Node *under_reshapes(const Node *node);
/* If `node` is bytes - zero, element for element: those bytes, in any shape. Otherwise NULL. */
const Node *bytes_under(const Node *node, int64_t *zero);

#endif
