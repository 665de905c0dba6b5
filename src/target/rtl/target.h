/* Our int8 accelerator: a device, beside a host that runs portable C. */
#ifndef INGOT_TARGET_RTL_TARGET_H
#define INGOT_TARGET_RTL_TARGET_H

#include "target/target.h"

extern const Target target_rtl;

#endif
