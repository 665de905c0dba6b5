/* Builds the model and runtime/boards/firmware.c as an image for a Cortex-M, and runs it in QEMU.
 */
#ifndef INGOT_TARGET_C_CORTEX_M_RUN_H
#define INGOT_TARGET_C_CORTEX_M_RUN_H

#include "target/target.h"

enum { MEBIBYTE = 1 << 20 };

/* A core's run_details. Code, constants and RAM all go in the board's largest memory. */
typedef struct {
    const char *machine;
    uint32_t vectors; /* where the core looks for them after a reset */
    uint32_t memory;
    int64_t memory_bytes;
    uint32_t counters; /* the FPGA's I/O block */
    int tick_ns;
} Board;

const char *firmware_obstacle(Context *cx, const Target *target);
RunResult firmware_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
