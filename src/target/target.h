/* A target is one object, defined in a folder of its own below this one and listed in
 * driver/targets.c. Other folders ask it what it does, and never which one it is. What a target
 * leaves out is false or NULL. */
#ifndef INGOT_TARGET_TARGET_H
#define INGOT_TARGET_TARGET_H

#include "plan/layer/kernel.h"
#include "target/compiled.h"
#include "target/deployment.h"
#include "target/run.h"

/* The options that not every target takes. --offload goes with Target.offload. */
typedef struct {
    bool threads, float16, fixed_point, max_cycles, lanes, waveform;
} TargetOptions;

typedef struct {
    bool train;
    bool vary;            /* take sizes that vary */
    bool run_in_sequence; /* its `run` can keep the state from run to run */
    bool branch;          /* run only one side; other targets compute both, and select */
    bool hold_entries;    /* several, in one module */
    bool hold_tiny_types; /* and bit casts, at run time; any target takes such weights */
    bool test_itself;
    bool take_weights; /* from the program, in each run */
    bool be_packaged;
    bool be_loaded;     /* into this process, if the processor has its features */
    bool verify_layers; /* a second build, with every tensor as an output, is quick enough */
} TargetAbilities;

/* What a package tells a build system. */
typedef struct {
    bool suits_boards;    /* its code needs no desktop processor */
    bool suits_esp32;     /* some chip of that family can run its code */
    bool needs_toolchain; /* CMake must be given a cross compiler */
    bool needs_fpu;       /* even for integers */
    /* Whether a flag names the core, which a project may know better. */
    bool (*names_core)(const char *flag);
    /* For JavaScript: the code as WebAssembly, without its weights. */
    Bytes (*build_web_module)(Context *cx, const Compiled *compiled);
} Packaging;

/* The relative error that `verify` allows in floats, if that is more than float32's own. */
typedef struct {
    double usual, in_bfloat16;
} FloatError;

struct Target {
    const char *name, *summary;
    /* Of the processor, as /proc/cpuinfo and gcc's -m options agree; ends with NULL. */
    const char *const *features;
    TargetOptions takes;
    TargetAbilities can;
    /* What it becomes under --precision tf32 and bf16, if those change what it needs or allows. */
    const Target *in_tf32, *in_bf16;

    /* From the graph to a plan. */
    bool unfolds; /* it has the vectors and the memory that pass_unfold is for */
    const PlanTarget *plan;
    const DeviceKind *device; /* takes the layers that it supports */
    /* This target, with the device in the library that the settings name. */
    const Target *(*offload)(Context *cx, const Target *target, const DeviceSettings *settings,
                             Lanes lanes);
    /* Settles what the planner knows nothing of, such as number formats and schedules, and leaves
     * it in plan->design. One that lays out memory itself corrects the plan's sizes. */
    void (*decide)(Context *cx, Plan *plan, const EmitOptions *options);

    /* From the plan to files. */
    Output (*emit)(Context *cx, const Plan *plan, const PlanTarget *target,
                   const EmitOptions *options);
    /* A bound for --flash. Without it, only the constants count. */
    FlashUse (*flash_use)(Context *cx, const Plan *plan, const PlanTarget *target,
                          const EmitOptions *options);
    const char *extensions[3]; /* of the files that every model has; ends with NULL */
    const char *next_step;     /* a command for those files, with @name@ and @cflags@ */
    Packaging packaging;
    /* If it lays out memory itself, corrects the report's blocks, which are by storage or NULL. */
    void (*place_blocks)(Context *cx, const Plan *plan, json_t *const *blocks);

    /* From the files to results. The obstacle is what this machine lacks for that and how to get
     * it, or NULL. */
    const char *(*obstacle)(Context *cx, const Target *target);
    RunResult (*run)(Context *cx, const Compiled *compiled, const RunRequest *request);
    const void *run_details; /* for those two, such as the board to emulate */
    FloatError float_error;
    /* The elements of each input, from a data file in the target's own format. */
    const void **(*read_inputs)(Context *cx, const Compiled *compiled, const char *path);
    /* A new value for the report's `synthesis`, from Yosys. */
    json_t *(*synthesize)(Context *cx, const Compiled *compiled);
};

#endif
