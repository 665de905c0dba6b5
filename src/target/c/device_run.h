/* Runs a model together with its device, by wrapping it as one that needs none. The wrapper opens
 * the device on its first run, and gives the device's counters as one more output. */
#ifndef INGOT_TARGET_C_DEVICE_RUN_H
#define INGOT_TARGET_C_DEVICE_RUN_H

#include "target/target.h"

/* What the wrapper needs for one kind of device. */
typedef struct {
    const char *library; /* the absolute path of the device, as a shared library */
    /* Pieces of C, each of which may be empty. */
    const char *before_model, *after_model;
    const char *connect, *disconnect; /* before NAME_open, and after NAME_close */
    const char *open_arguments;       /* after the first, each with its comma */
    const char *complaint;            /* if the device fails; %d is the status */
    bool counts_cycles;
    bool counts_transfers; /* and the loading of its weights */
} DeviceBench;

RunResult device_run(Context *cx, const Compiled *compiled, const RunRequest *request,
                     const DeviceBench *bench);

#endif
