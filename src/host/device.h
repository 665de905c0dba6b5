/* Finds the device that the options ask for, and what it can do. */
#ifndef INGOT_HOST_DEVICE_H
#define INGOT_HOST_DEVICE_H

#include "driver/compile.h"

/* The options as they were given. A zeroed one has none. */
typedef struct {
    const char *offload, *waveform;
    int reset_cycles, cycle_counter, seconds;
    bool has_reset_cycles, has_cycle_counter, counts_nothing;
} DeviceSettings;

/* NULL without a device. Refuses settings that do not go with the request or with each other. */
const struct DeviceRequest *device_open(Context *cx, const DeviceSettings *settings,
                                        const CompileRequest *request, bool force);

#endif
