/* Builds the model and runtime/boards/firmware.c as an image for a microcontroller, and runs it in
 * QEMU. */
#ifndef INGOT_TARGET_C_FIRMWARE_RUN_H
#define INGOT_TARGET_C_FIRMWARE_RUN_H

#include "target/target.h"

enum { MEBIBYTE = 1 << 20 };

/* A usual command, and the Debian packages that provide it. */
typedef struct {
    const char *command, *packages;
} FirmwareTool;

/* What all the boards of one architecture have in common. */
typedef struct {
    FirmwareTool compiler, emulator;
    const char *core_file; /* under runtime/: how the firmware starts, counts and asks the host */
    const char *fault_register;
    const char *(*fault_cause)(uint32_t status);
    int64_t coarse_step; /* the instructions in one tick of the coarse counter */
} BoardFamily;

/* A target's run_details. Code, constants and RAM all go in the board's largest memory. */
typedef struct {
    const BoardFamily *family;
    const char *machine, *emulator_options;
    uint32_t vectors; /* where the core looks after a reset */
    uint32_t memory;
    int64_t memory_bytes;
    int64_t fine_period; /* the instructions after which the fine counter wraps */
    const char *flags;   /* for the compiler, or NULL */
    /* What only the usual compiler needs: more flags, and the text of a specs file. Or NULL. */
    const char *usual_flags, *usual_specs;
} Board;

const char *firmware_obstacle(Context *cx, const Target *target);
RunResult firmware_run(Context *cx, const Compiled *compiled, const RunRequest *request);

#endif
