/* From an imported graph to generated code. */
#ifndef INGOT_DRIVER_PIPELINE_H
#define INGOT_DRIVER_PIPELINE_H

#include "driver/compressing.h"
#include "driver/quantizing.h"
#include "pass/train/train.h"
#include "plan/plan.h"
#include "target/target.h"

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
    Compression *compression; /* likewise */
    Activations activations;
    TrainOptions training;
    Graphs other_entries;
} CompileOptions;

/* The names that pipeline_graph can stop after, starting with "import"; ends with NULL. */
const char *const *pipeline_pass_names(Context *cx);

/* Refuses --compress and --activations where they cannot work. */
void pipeline_check_compression(Context *cx, const CompileOptions *options);

/* Runs the graph passes, up to and including `last_pass`, or all of them if that is NULL. */
Graph *pipeline_graph(Graph *imported, const CompileOptions *options, const char *last_pass);
/* Runs the rest, for a graph that has been through the passes before `first_pass`. */
Graph *pipeline_resume(Graph *graph, const CompileOptions *options, const char *first_pass);
Plan *pipeline_plan(const Graph *graph, const CompileOptions *options);
/* The target's own last step, after which the plan holds every decision. */
void pipeline_decide(Context *cx, Plan *plan, const CompileOptions *options);

#endif
