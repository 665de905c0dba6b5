/* An operand of a kernel that reads through strides, as a view of what is in memory. */
#ifndef INGOT_TARGET_C_KERNELS_OPERAND_H
#define INGOT_TARGET_C_KERNELS_OPERAND_H

#include "graph/graph.h"

typedef struct {
    const Node *stored;
    Layout layout;
} Operand;

/* The node itself, row-major. */
Operand operand_stored(Context *cx, const Node *node);
/* What lies under as many of its views as strides can express. */
Operand operand_through_views(Context *cx, const Node *node);

#endif
