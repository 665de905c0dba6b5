/* Compiling a model that is partly on a device: our accelerator, or a library from --offload. */
#ifndef INGOT_DRIVER_DEVICE_H
#define INGOT_DRIVER_DEVICE_H

#include "driver/compile.h"
#include "target/c/offload.h"
#include "target/rtl/program.h"

typedef struct DeviceRequest {
    const Offload *offload; /* NULL for the accelerator */
    const char *waveform;   /* a file for a run to write, or NULL */
    int seconds;            /* that one call of a library may take; 0 goes by the call's size */
    bool force;             /* the waveform may replace any file that was not read */
} DeviceRequest;

/* With one of these, the compilation's plan is the flattened one of plan/region.h. */
typedef struct Deployment {
    DeviceRequest request;
    const Plan *host;       /* before it was flattened */
    const Program *program; /* the accelerator's, or NULL */
    int host_ldflag_count;  /* the flags after these link the library */
    int region_count, layer_count;
    const int *regions;         /* by layer; -1 on the host */
    const char *const *reasons; /* by layer: why it is on the host, or NULL */
} Deployment;

/* The request's target, made to leave to its device what that supports. */
const Target *device_target(Context *cx, const CompileRequest *request);
/* The rest of a compilation with that target. */
Compiled device_compile(Context *cx, const CompileRequest *request, const Graph *graph,
                        CompileOptions options);

#endif
