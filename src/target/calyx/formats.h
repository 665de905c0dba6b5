/* Gives each tensor a shape and a number format. */
#ifndef INGOT_TARGET_CALYX_FORMATS_H
#define INGOT_TARGET_CALYX_FORMATS_H

#include "target/calyx/design.h"

/* Fills in the placements, in one bank each and as yet without memories. */
void formats_choose(Context *cx, Design *design);

#endif
