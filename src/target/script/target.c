#include "target/script/target.h"

#include "target/script/emit.h"
#include "target/script/run.h"

const Target target_script = {
    .name = "script",
    .summary = "a loop script in Python, to read, run and edit",
    .takes = {.threads = true},
    .can = {.vary = true, .branch = true, .hold_tiny_types = true, .run_in_sequence = true},
    /* Its loops are marked for vectors, so that they are quick when the script is compiled. */
    .plan = &(const PlanTarget){.kernels = (const Kernel *const[]){NULL},
                                .compressed_width = 1,
                                .alignment = 16,
                                .vectorizes = true,
                                .stops_at_assertions = true},
    .emit = script_emit,
    .extensions = {".py"},
    .next_step = "python3 @name@.py --help",
    .obstacle = script_obstacle,
    .run = script_run,
};
