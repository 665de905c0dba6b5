/* Builds the model and runtime/boards/host.c as a WASI program, and runs that in Node. */
#ifndef INGOT_TARGET_C_WASM_RUN_H
#define INGOT_TARGET_C_WASM_RUN_H

#include "target/target.h"

const char *wasm_obstacle(Context *cx, const Target *target);
RunResult wasm_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
