/* Hardware in Calyx, which runs in a simulator. */
#ifndef INGOT_TARGET_CALYX_TARGET_H
#define INGOT_TARGET_CALYX_TARGET_H

#include "target/target.h"

extern const Target target_calyx;

#endif
