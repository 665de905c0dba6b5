/* A processor's target, joined to the device in a library. */
#ifndef INGOT_TARGET_C_OFFLOAD_TARGET_H
#define INGOT_TARGET_C_OFFLOAD_TARGET_H

#include "target/target.h"

const Target *offload_target(Context *cx, const Target *host, const DeviceSettings *settings,
                             Lanes lanes);

#endif
