/* Runs generated code, in whatever way its target has. */
#ifndef INGOT_HOST_RUNNER_H
#define INGOT_HOST_RUNNER_H

#include "target/target.h"

/* Fails if this machine lacks something to run the target's code. */
void runner_require(Context *cx, const Target *target);
/* Runs the code, or fails in the same way. */
RunResult runner_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
