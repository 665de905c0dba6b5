/* The targets for AArch64. */
#include "target/c/vectors.h"

static const CrossTools aarch64 = {"aarch64-linux-gnu-gcc", "qemu-aarch64",
                                   "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"};

static const Isa neon = {
    .header = "simd/neon.h",
    .cflags = WORDS(VECTOR_FLAGS),
    .lanes = 4,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_INT8,
    .dot_spare_registers = 11,
    .gains_by_pairs = true,
};

const Target target_neon = {
    .name = "arm-neon",
    .summary = "AArch64 with NEON",
    .features = WORDS("neon"),
    WITH_VECTORS(neon),
    .run_details = &aarch64,
    ON_HOST,
};

static const Isa neon_dot = {
    .header = "simd/neon.h",
    .cflags = WORDS("-march=armv8.2-a+dotprod", VECTOR_FLAGS),
    .lanes = 4,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_INT8,
};

const Target target_neon_dot = {
    .name = "arm-neon-dot",
    .summary = "AArch64 with NEON and its dot-product extension",
    .features = WORDS("neon", "dotprod"),
    WITH_VECTORS(neon_dot),
    .run_details = &aarch64,
    ON_HOST,
};

static const Isa neon_i8mm = {
    .header = "simd/neon_i8mm.h",
    .cflags = WORDS("-march=armv8.2-a+dotprod+i8mm", VECTOR_FLAGS),
    .lanes = 4,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_INT8,
    .dot_spare_registers = 3,
    .has_byte_matrices = true,
};

const Target target_neon_i8mm = {
    .name = "arm-neon-i8mm",
    .summary = "AArch64 with NEON, its dot products and its int8 matrix instructions",
    .features = WORDS("neon", "dotprod", "i8mm"),
    WITH_VECTORS(neon_i8mm),
    .run_details = &aarch64,
    ON_HOST,
};
