/* The targets that are C for a processor with an operating system, and what all C has in common. */
#ifndef INGOT_TARGET_C_TARGET_H
#define INGOT_TARGET_C_TARGET_H

#include "target/c/emit.h"
#include "target/c/flash.h"
#include "target/c/offload_target.h"
#include "target/c/run.h"
#include "target/target.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Layers reuse the arena for values of different types. Contraction is off so that a float result
 * does not depend on which elements a compiler chose to vectorise; kernels ask for FMA by name. */
#define EXACT_FLAGS "-fno-strict-aliasing", "-ffp-contract=off"

/* Members of every target that writes C. */
#define WRITES_C(compiler)                                                \
    .emit = c_emit, .flash_use = c_flash_use, .extensions = {".h", ".c"}, \
    .next_step = compiler " -O2@cflags@ -c @name@.c"

/* The abilities of C that runs on a processor alone. */
#define C_ABILITIES                                                                              \
    .train = true, .vary = true, .hold_entries = true, .test_itself = true, .be_packaged = true, \
    .verify_layers = true, .branch = true, .hold_tiny_types = true, .take_weights = true

/* Members of a target that this machine can run. */
#define ON_HOST                                                                       \
    WRITES_C("cc"), .takes = {.threads = true},                                       \
                    .can = {C_ABILITIES, .run_in_sequence = true, .be_loaded = true}, \
                    .offload = offload_target, .obstacle = c_obstacle, .run = c_run

/* Plain loops, with no tuned kernels. */
extern const PlanTarget c_portable_plan;

extern const Target target_amx;
extern const Target target_c, target_avx2, target_avx512, target_neon, target_neon_dot;
extern const Target target_avx2_vnni, target_neon_i8mm, target_x86_64, target_arm64;

#endif
