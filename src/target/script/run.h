/* Runs a printed script under Python, through runtime/script/serve.py. */
#ifndef INGOT_TARGET_SCRIPT_RUN_H
#define INGOT_TARGET_SCRIPT_RUN_H

#include "target/target.h"

const char *script_obstacle(Context *cx, const Target *target);
RunResult script_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
