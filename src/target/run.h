/* What a target is given to run its code, and what it gives back. */
#ifndef INGOT_TARGET_RUN_H
#define INGOT_TARGET_RUN_H

#include "base/json.h"
#include "plan/plan.h"
#include "target/output.h"

/* Runs of one model. A tensor's values for all runs lie end to end, each at that run's shape. */
typedef struct {
    int64_t runs;
    const void *const *inputs;
    const Type
        *input_types;  /* those of the first run, then the next; NULL if all are the largest */
    bool in_sequence;  /* each run has the state of the one before, and not a fresh one */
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
    /* Of the last run, for a plan whose sizes vary; else NULL. The target gives only `sizes`: what
     * the run learned, by position in plan->checks. */
    const Type *input_types, *output_types;
    const int64_t *sizes;
    int64_t runs_in_sequence; /* or 0 */
    int64_t samples;          /* in the data set, or 0 without one */
    int64_t correct;
} Measurements;

typedef struct {
    const void *const *outputs;
    Measurements measured;
    Files files;              /* to write beside the outputs */
    const void *state;        /* after the last training step */
    const Type *output_types; /* as RunRequest.input_types */
} RunResult;

static inline Type run_input_type(const Plan *plan, const RunRequest *request, int64_t run,
                                  int input)
{
    return request->input_types ? request->input_types[run * plan->inputs.count + input]
                                : type_at_bounds(plan->inputs.items[input].type);
}

static inline Type run_output_type(const Plan *plan, const RunResult *result, int64_t run,
                                   int output)
{
    return result->output_types ? result->output_types[run * plan->outputs.count + output]
                                : plan->outputs.items[output].type;
}

#endif
