/* The targets that are C for a processor with an operating system, and what all C has in common. */
#ifndef INGOT_TARGET_C_TARGET_H
#define INGOT_TARGET_C_TARGET_H

#include "target/c/emit.h"
#include "target/c/flash.h"
#include "target/target.h"

/* Members of every target that writes C. */
#define WRITES_C(compiler)                                                \
    .emit = c_emit, .flash_use = c_flash_use, .extensions = {".h", ".c"}, \
    .next_step = compiler " -O2@cflags@ -c @name@.c"

/* The abilities of C that runs on a processor alone. */
#define C_ABILITIES                                                                \
    .train = true, .hold_entries = true, .test_itself = true, .be_packaged = true, \
    .verify_layers = true

extern const TargetEntry entry_c, entry_avx2, entry_avx512, entry_neon, entry_neon_dot;

#endif
