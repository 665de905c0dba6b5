/* Gives each tensor a memory. */
#ifndef INGOT_TARGET_CALYX_MEMORY_H
#define INGOT_TARGET_CALYX_MEMORY_H

#include "target/calyx/design.h"

/* With `reuse`, intermediates take turns in memories inside the design; without, each has an
 * external one. `names` collects the names that are given. */
void memory_assign(Context *cx, Design *design, bool reuse, Table *names);

/* What the memories of one space take. */
int64_t memory_bytes(Context *cx, const Design *design, Space space);

#endif
