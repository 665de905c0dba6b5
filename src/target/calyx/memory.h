/* Gives each tensor a memory. */
#ifndef INGOT_TARGET_CALYX_MEMORY_H
#define INGOT_TARGET_CALYX_MEMORY_H

#include "target/calyx/design.h"

/* If the plan reuses memory, intermediates take turns in memories inside the design; if not, each
 * has an external one. */
void memory_assign(Context *cx, Design *design);

/* What the memories of one space take. */
int64_t memory_bytes(Context *cx, const Design *design, Space space);

#endif
