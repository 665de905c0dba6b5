/* Runs a model on inputs of our own making, for a profile or a self-test. */
#ifndef INGOT_API_MADE_UP_H
#define INGOT_API_MADE_UP_H

#include "host/runner.h"

/* Fills in the request's inputs with some that the model accepts. They repeat after `period`
 * elements. */
RunResult made_up_run(Context *cx, const Compiled *compiled, RunRequest *request, int64_t period);

#endif
