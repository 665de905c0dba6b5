/* From an imported graph to generated code. */
#ifndef INGOT_DRIVER_PIPELINE_H
#define INGOT_DRIVER_PIPELINE_H

#include "driver/quantizing.h"
#include "pass/train/train.h"
#include "plan/plan.h"
#include "target/output.h"

typedef struct Target Target;

typedef struct {
    const char *compiler, *emulator;
    const char *packages; /* Debian's, for both */
} CrossTools;

/* What executes a target's output. */
typedef enum {
    MACHINE_HOST,
    MACHINE_FIRMWARE,
    MACHINE_CUDA,
    MACHINE_ACCELERATOR, /* the host, with our accelerator in Verilator */
    MACHINE_CALYX,
    MACHINE_PYTHON,
} Machine;

typedef Output Emit(Context *cx, const Plan *plan, const Target *target,
                    const EmitOptions *options);

/* The named targets, in the order that `ingot targets` lists them. `native` is not among them: the
 * host picks the first whose features it has. */
typedef struct {
    const char *name, *summary;
    const char *const *features; /* as /proc/cpuinfo and gcc's -m options agree; ends with NULL */
    const Target *target;
    const CrossTools *cross; /* how to run it on other processors, or NULL */
    Emit *emit;
    Machine machine;
    const char *next_step; /* a command for the generated files, with @name@ and @cflags@ */
} TargetEntry;

const TargetEntry *target_entries(int *count);

typedef struct {
    const Target *target;
    EmitOptions emit;
    int threads;
    int64_t ram;        /* the budget, or 0 */
    bool integer_edges; /* --io int8 */
    bool dump_tensors;  /* adds an output for each named tensor that survives fusion */
    Precision precision;
    bool winograd;
    bool reuse_memory;      /* false gives every tensor a place of its own, to check the planner */
    Quantizing *quantizing; /* or NULL; the pass leaves its results there */
    TrainOptions training;
} CompileOptions;

/* The names that pipeline_graph can stop after, starting with "import"; ends with NULL. */
const char *const *pipeline_pass_names(Context *cx);

/* Runs the graph passes, up to and including `last_pass`, or all of them if that is NULL. */
Graph *pipeline_graph(Graph *imported, const CompileOptions *options, const char *last_pass);
/* Runs the rest, for a graph that has been through the passes before `first_pass`. */
Graph *pipeline_resume(Graph *graph, const CompileOptions *options, const char *first_pass);
Plan *pipeline_plan(const Graph *graph, const CompileOptions *options);

#endif
