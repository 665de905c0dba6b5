/* How generated code gets executed. Each kind of machine or emulator is one Runner. */
#ifndef INGOT_HOST_RUNNER_H
#define INGOT_HOST_RUNNER_H

#include "driver/report.h"
#include "host/save.h"

/* Runs of one model, each from a fresh state. A tensor's values for all runs lie end to end. */
typedef struct {
    int64_t runs;
    const void *const *inputs;
    bool profile;      /* also repeat the last run, to measure each layer */
    const void *state; /* for training steps, which start from this and keep it from run to run */
} RunRequest;

typedef struct {
    const void *const *outputs;
    Measurements measured;
    Files files;       /* to write beside the outputs */
    const void *state; /* after the last training step */
} RunResult;

typedef struct {
    /* What this machine lacks to run the target and how to get it, or NULL. */
    const char *(*obstacle)(Context *cx, const TargetEntry *target);
    RunResult (*run)(Context *cx, const Compiled *compiled, const RunRequest *request);
} Runner;

/* Builds with $CC and runs on this processor. */
extern const Runner runner_local;
/* Builds with nvcc and runs on the first GPU. */
extern const Runner runner_cuda;
/* Runs a printed script under $PYTHON. */
extern const Runner runner_script;
/* Builds an image for a Cortex-M, and counts its instructions in QEMU. */
extern const Runner runner_firmware;
/* Builds with Calyx and Verilator, and simulates. */
extern const Runner runner_calyx;

const Runner *runner_for(const TargetEntry *target);
/* Fails with the obstacle, if there is one. */
void runner_require(Context *cx, const Runner *runner, const TargetEntry *target);
/* Runs the code, or fails with the obstacle. */
RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
