#include "target/c/target.h"

#include "target/c/isa.h"
#include "target/c/offload_target.h"
#include "target/c/run.h"

#define ON_HOST                                                                          \
    WRITES_C("cc"), .takes = {.threads = true}, .can = {C_ABILITIES, .be_loaded = true}, \
                    .offload = offload_target, .obstacle = c_obstacle, .run = c_run

#define FEATURES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const CrossTools aarch64 = {"aarch64-linux-gnu-gcc", "qemu-aarch64",
                                   "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"};

const TargetEntry entry_c = {
    .name = "c",
    .summary = "portable C99",
    .plan = &target_c,
    .packaging = {.suits_boards = true},
    ON_HOST,
};

const TargetEntry entry_avx2 = {
    .name = "x86-avx2",
    .summary = "x86-64 with AVX2 and FMA",
    .features = FEATURES("avx2", "fma"),
    .unfolds = true,
    .plan = &target_avx2,
    ON_HOST,
};

const TargetEntry entry_avx512 = {
    .name = "x86-avx512",
    .summary = "x86-64 with AVX-512 and VNNI",
    .features = FEATURES("avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512vnni"),
    .unfolds = true,
    .plan = &target_avx512,
    ON_HOST,
};

const TargetEntry entry_neon = {
    .name = "arm-neon",
    .summary = "AArch64 with NEON",
    .features = FEATURES("neon"),
    .unfolds = true,
    .plan = &target_neon,
    .run_details = &aarch64,
    ON_HOST,
};

const TargetEntry entry_neon_dot = {
    .name = "arm-neon-dot",
    .summary = "AArch64 with NEON and its dot-product extension",
    .features = FEATURES("neon", "dotprod"),
    .unfolds = true,
    .plan = &target_neon_dot,
    .run_details = &aarch64,
    ON_HOST,
};
