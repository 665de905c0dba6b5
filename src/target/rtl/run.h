/* Runs the host's C on this processor, with the accelerator in Verilator. */
#ifndef INGOT_TARGET_RTL_RUN_H
#define INGOT_TARGET_RTL_RUN_H

#include "target/target.h"

const char *rtl_obstacle(Context *cx, const Target *target);
RunResult rtl_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
