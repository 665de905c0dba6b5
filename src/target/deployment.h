/* A device computes some of a model's layers beside a processor: our accelerator, or a library from
 * --offload. This is what the pipeline asks of one, and what it keeps of the answers. */
#ifndef INGOT_TARGET_DEPLOYMENT_H
#define INGOT_TARGET_DEPLOYMENT_H

#include "base/json.h"
#include "plan/device/partition.h"
#include "target/output.h"

/* The options as they were given. A zeroed one has none. */
typedef struct {
    const char *offload, *waveform;
    int reset_cycles, cycle_counter, seconds;
    bool has_reset_cycles, has_cycle_counter, counts_nothing;
} DeviceSettings;

/* What a run needs of them. */
typedef struct {
    const char *waveform; /* a file to write, or NULL */
    int seconds;          /* that one call of a library may take; 0 goes by the call's size */
    bool force;           /* the waveform may replace any file that was not read */
} DeviceRequest;

/* With one of these, the compilation's plan is the flattened one of plan/device/region.h. */
typedef struct Deployment {
    DeviceRequest request;
    const Plan *host;      /* before it was flattened */
    int host_ldflag_count; /* the flags after these link the device */
    int region_count, layer_count;
    const int *regions;         /* by layer; -1 on the host */
    const char *const *reasons; /* by layer: why it is on the host, or NULL */

    /* From the device's `link`. */
    const DeviceCode *code;
    const void *details; /* for its own `add_files`, and its target's `run` */
    json_t *hardware;    /* fields for the report's `accelerator`, or NULL */
    int multipliers;     /* 0 if that is not known */
} Deployment;

typedef struct DeviceKind DeviceKind;

struct DeviceKind {
    const char *option;  /* that adds it to a target, or NULL if it is the target's own */
    bool has_own_memory; /* which --ram limits, in place of the host's */
    const void *details;
    /* Its kernels, for the partitioner. */
    const Device *(*describe)(Context *cx, const DeviceKind *kind, Lanes lanes);
    /* Optional: refuses a graph in which it got no layer, if it can say why. */
    void (*refuse_idle)(Context *cx, const DeviceKind *kind, const Graph *graph);
    /* Makes what the host needs to call each region of its plan. `ram` is negative for no limit. */
    Deployment (*link)(Context *cx, const DeviceKind *kind, Plan *plan, Lanes lanes, int64_t ram);
    /* Adds its own files and flags to the host's. */
    void (*add_files)(Context *cx, Output *output, const Deployment *deployment,
                      const EmitOptions *options);
};

#endif
