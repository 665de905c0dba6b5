#include "target/script/target.h"

#include "target/script/emit.h"
#include "target/script/run.h"

const TargetEntry entry_script = {
    .name = "script",
    .summary = "a loop script in Python, to read, run and edit",
    .takes = {.threads = true},
    .plan = &target_script,
    .emit = script_emit,
    .extensions = {".py"},
    .next_step = "python3 @name@.py --help",
    .obstacle = script_obstacle,
    .run = script_run,
};
