/* Builds the model and runtime/boards/host.c as one unit, and runs that as a process. */
#ifndef INGOT_TARGET_C_RUN_H
#define INGOT_TARGET_C_RUN_H

#include "target/target.h"

/* A target's run_details, if other processors can emulate it. */
typedef struct {
    const char *compiler, *emulator;
    const char *packages; /* Debian's, for both */
} CrossTools;

const char *c_obstacle(Context *cx, const Target *target);
RunResult c_run(Context *cx, const Compiled *compiled, const RunRequest *request);
/* What a program built from runtime/boards/host.c wrote. */
RunResult c_read_results(Context *cx, const Compiled *compiled, const RunRequest *request,
                         Bytes stream);

#endif
