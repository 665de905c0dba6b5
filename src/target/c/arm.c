/* The targets for AArch64. */
#include "target/c/vectors.h"

static const CrossTools aarch64 = {"aarch64-linux-gnu-gcc", "qemu-aarch64",
                                   "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"};

#define NEON_VECTORS .lanes = 4, .registers = 32, .dot_depth = 4, .dot_input = DTYPE_INT8

#define NEON_ISA                                                          \
    NEON_VECTORS, .header = "simd/neon.h", .cflags = WORDS(VECTOR_FLAGS), \
                  .dot_spare_registers = 11, .gains_by_pairs = true

static const Isa neon = {NEON_ISA};

const Target target_neon = {
    .name = "arm-neon",
    .summary = "AArch64 with NEON",
    .features = WORDS("neon"),
    WITH_VECTORS(neon),
    .run_details = &aarch64,
    ON_HOST,
};

#define NEON_DOT_ISA                                                          \
    NEON_VECTORS, NEEDS("neon_dot", "BEGIN_NEON_DOT", "NEON's dot products"), \
        .header = "simd/neon_dot.h"

static const Isa neon_dot = {NEON_DOT_ISA};

const Target target_neon_dot = {
    .name = "arm-neon-dot",
    .summary = "AArch64 with NEON and its dot-product extension",
    .features = WORDS("neon", "dotprod"),
    WITH_VECTORS(neon_dot),
    .run_details = &aarch64,
    ON_HOST,
};

static const Isa neon_i8mm = {
    NEON_VECTORS,
    NEEDS("neon_i8mm", "BEGIN_NEON_I8MM", "NEON's int8 matrix instructions"),
    .header = "simd/neon_i8mm.h",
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

/* The matrix instructions are left out, since they would need a second copy of the weights. */
static const Isa any_neon_dot = {NEON_DOT_ISA, .suffix = "dot", .serves_only_dots = true,
                                 .integer_panel = 8};

static const Isa any_neon = {NEON_ISA, .suffix = "neon", .integer_panel = 8};

const Target target_arm64 = {
    .name = "arm64",
    .summary = "any AArch64; picks dot products or plain NEON when it runs",
    .features = WORDS("neon"),
    WITH_VARIANTS(any_neon_dot, VARIANT_FOR_DOTS(any_neon_dot), VARIANT(any_neon)),
    .run_details = &aarch64,
    ON_HOST,
};
