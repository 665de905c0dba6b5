/* Simulates a Calyx design, by the commands that runtime/calyx/harness.cpp describes. */
#ifndef INGOT_TARGET_CALYX_RUN_H
#define INGOT_TARGET_CALYX_RUN_H

#include "target/target.h"

const char *calyx_obstacle(Context *cx, const Target *target);
RunResult calyx_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
