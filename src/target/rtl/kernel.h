/* The accelerator as a device for the partitioner. */
#ifndef INGOT_TARGET_RTL_KERNEL_H
#define INGOT_TARGET_RTL_KERNEL_H

#include "plan/device/partition.h"
#include "target/output.h"

/* The array that --lanes asks for. Refuses one that cannot be built. */
Lanes rtl_lanes(Context *cx, Lanes given);

/* The details of each of its layers are a Mapping. */
const Device *rtl_device(Context *cx, Lanes lanes);

#endif
