/* NAME.futil: a component for each distinct layer, and `main`, which invokes them in turn. */
#ifndef INGOT_TARGET_CALYX_PROGRAM_H
#define INGOT_TARGET_CALYX_PROGRAM_H

#include "target/calyx/control.h"

/* `names` are those that the memories have taken. Fills in the design's instances. */
const char *program_text(Context *cx, Design *design, Control *const *controls, Table names,
                         const char *source);

#endif
