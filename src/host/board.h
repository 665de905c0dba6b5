/* What the programs in runtime/boards have in common: how they are told about a model, and the
 * streams through which they take inputs and give outputs. */
#ifndef INGOT_HOST_BOARD_H
#define INGOT_HOST_BOARD_H

#include "host/cache.h"
#include "host/runner.h"

/* The words of an environment variable, or else `otherwise`, which may be NULL. */
Strings board_tool(Context *cx, const char *variable, const char *otherwise);
/* That of $CC, or else the first of this system's usual ones that is on the PATH. */
Strings board_c_compiler(Context *cx);

/* Compiles `program`, a file of runtime/, with the model's code as one unit. `flags` follow the
 * model's own, so that they can override them. */
Recipe board_recipe(Context *cx, const Compiled *compiled, const char *program, Strings compiler,
                    Strings flags);

/* Any state to start from, then all inputs of one run, then those of the next. If the code
 * takes shapes, each run's inputs and outputs follow their sizes, as NAME_shapes has them. */
Bytes board_input_stream(Context *cx, const Plan *plan, const RunRequest *request);
/* Takes the outputs of all runs off the front of `stream`. */
const void *const *board_take_outputs(Context *cx, Bytes *stream, const Plan *plan, int64_t runs);
/* The same, and any state after them. */
RunResult board_take_results(Context *cx, Bytes *stream, const Plan *plan,
                             const RunRequest *request);
/* Takes the next bytes, as an aligned copy. */
void *board_take(Context *cx, Bytes *stream, size_t bytes);
/* The same, off its end. */
void *board_take_last(Context *cx, Bytes *stream, size_t bytes);

/* Takes the sizes that the last run learned off its end. NULL if the plan's are all fixed. */
const int64_t *board_take_sizes(Context *cx, Bytes *stream, const Plan *plan);

/* The value of plan->failure, and the run that left it there, counted from 0. */
typedef struct {
    int32_t check, run;
} BoardFailure;

/* Refuses the inputs if a check of sizes failed, and gives their values. */
void board_require_sizes(Context *cx, const Plan *plan, const RunRequest *request,
                         BoardFailure failure, const int64_t *sizes);
/* Refuses the inputs if a check failed, and names its layer. */
void board_require_checks(Context *cx, const Plan *plan, const RunRequest *request,
                          BoardFailure failure);
_Noreturn void board_refuse_inputs(Context *cx, const Origin *layer, const char *cause,
                                   const RunRequest *request, int64_t run);

#endif
