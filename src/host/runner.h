/* Runs generated code, in whatever way its target has. */
#ifndef INGOT_HOST_RUNNER_H
#define INGOT_HOST_RUNNER_H

#include "target/target.h"

/* Fails if this machine lacks something to run the target's code. */
void runner_require(Context *cx, const Target *target);
/* Runs the code, or fails in the same way. */
RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request);
/* A tensor for each of the plan's outputs: those of the first run, then those of the next. */
Tensor *runner_outputs(Context *cx, const Plan *plan, const RunResult *result, int64_t runs);

const Type *runner_input_types(Context *cx, const Plan *plan, const RunRequest *request,
                               int64_t run);
/* ", in run 2 of 5", or nothing for a single run. */
const char *runner_when(Context *cx, const RunRequest *request, int64_t run);

#endif
