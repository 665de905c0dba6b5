/* Opens the library that --offload names, and finds what it can do. */
#ifndef INGOT_TARGET_C_OFFLOAD_LIBRARY_H
#define INGOT_TARGET_C_OFFLOAD_LIBRARY_H

#include "target/c/offload.h"
#include "target/deployment.h"

/* `adder` is the example device, which is built first. */
const Offload *offload_open(Context *cx, const DeviceSettings *settings, Lanes lanes);

#endif
