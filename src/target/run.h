/* What a target is given to run its code, and what it gives back. */
#ifndef INGOT_TARGET_RUN_H
#define INGOT_TARGET_RUN_H

#include "base/json.h"
#include "target/output.h"

/* Runs of one model, each from a fresh state. A tensor's values for all runs lie end to end. */
typedef struct {
    int64_t runs;
    const void *const *inputs;
    bool profile;      /* also repeat the last run, to measure each layer */
    const void *state; /* for training steps, which start from this and keep it from run to run */
} RunRequest;

/* What running the code showed. */
typedef struct {
    double time_us;         /* of one run; 0 in an emulator */
    const double *layer_us; /* by layer, or NULL */
    /* Counted in an emulator or a simulator, for one run; 0 or NULL where they were not. */
    int64_t instructions, cycles;
    const int64_t *layer_instructions, *layer_cycles;
    /* Further fields, or NULL: an object for the report, and an array of one for each layer. */
    json_t *fields, *layer_fields;
    int64_t samples; /* in the data set, or 0 without one */
    int64_t correct;
} Measurements;

typedef struct {
    const void *const *outputs;
    Measurements measured;
    Files files;       /* to write beside the outputs */
    const void *state; /* after the last training step */
} RunResult;

#endif
