/* The targets for x86-64. */
#include "target/c/vectors.h"

#define AVX2_ISA                                                                             \
    NEEDS("avx2", "BEGIN_AVX2", "AVX2 or FMA"), .lanes = 8, .registers = 16, .dot_depth = 2, \
                                                .dot_input = DTYPE_INT16,                    \
                                                .dot_spare_registers = 1, .gains_by_bytes = true

static const Isa avx2 = {AVX2_ISA, .header = "simd/avx2.h"};

const Target target_avx2 = {
    .name = "x86-avx2",
    .summary = "x86-64 with AVX2 and FMA",
    .features = WORDS("avx2", "fma"),
    WITH_VECTORS(avx2),
    ON_HOST,
};

#define AVX2_VNNI_ISA                                                                            \
    NEEDS("avx2_vnni", "BEGIN_AVX2_VNNI", "AVX-VNNI"), .header = "simd/avx2_vnni.h", .lanes = 8, \
                                                       .registers = 16, .dot_depth = 4,          \
                                                       .dot_input = DTYPE_UINT8

static const Isa avx2_vnni = {AVX2_VNNI_ISA};

const Target target_avx2_vnni = {
    .name = "x86-avx2-vnni",
    .summary = "x86-64 with AVX2, FMA and AVX-VNNI",
    .features = WORDS("avx2", "fma", "avxvnni"),
    WITH_VECTORS(avx2_vnni),
    ON_HOST,
};

#define AVX512_ISA                                                                                \
    NEEDS("avx512", "BEGIN_AVX512", "AVX-512 with VNNI"), .header = "simd/avx512.h", .lanes = 16, \
                                                          .registers = 32, .dot_depth = 4,        \
                                                          .dot_input = DTYPE_UINT8
#define AVX512_FEATURES "avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512vnni"

static const Isa avx512 = {AVX512_ISA};

static const Isa avx512_bf16 = {
    AVX512_ISA,
    .has_bf16_dot = true,
    .extension =
        &(const Extension){"simd/bf16.h", "bf16_is_ready()", "this processor lacks AVX512-BF16"},
};

#define AVX512_TARGET(isa) \
    .name = "x86-avx512", .summary = "x86-64 with AVX-512 and VNNI", WITH_VECTORS(isa), ON_HOST
#define WITH_LESS_PRECISION .float_error = {1e-3, 8e-2}

const Target target_avx512 = {
    AVX512_TARGET(avx512),
    .features = WORDS(AVX512_FEATURES),
    .in_bf16 =
        &(const Target){AVX512_TARGET(avx512_bf16),
                        .features = WORDS(AVX512_FEATURES, "avx512bf16"), WITH_LESS_PRECISION},
};

static const Isa amx = {
    AVX512_ISA,
    .has_amx = true,
    .extension = &(const Extension){"simd/amx.h", "amx_is_ready()",
                                    "this processor lacks AMX, or Linux does not permit its use"},
};

#define AMX_TARGET                                                               \
    .name = "x86-amx",                                                           \
    .summary = "x86-64 with AVX-512 and AMX; not yet tried on such a processor", \
    .features = WORDS(AVX512_FEATURES, "amx"), WITH_VECTORS(amx), ON_HOST

static const Target amx_less_precise = {AMX_TARGET, WITH_LESS_PRECISION};

const Target target_amx = {AMX_TARGET, .in_tf32 = &amx_less_precise, .in_bf16 = &amx_less_precise};

/* One vector of AVX-512 is a panel, and the others take two or four. */
#define SHARES_WEIGHTS .float_panel = 16, .integer_panel = 16

static const Isa any_avx512 = {AVX512_ISA, .suffix = "avx512", SHARES_WEIGHTS};

static const Isa any_avx2_vnni = {AVX2_VNNI_ISA, .suffix = "avx2_vnni", .serves_only_dots = true,
                                  SHARES_WEIGHTS};

static const Isa any_avx2 = {AVX2_ISA, .header = "simd/avx2_quads.h", .tiles_read_quads = true,
                             .suffix = "avx2", SHARES_WEIGHTS};

static const Isa any_sse2 = {
    .header = "simd/sse2.h",
    .cflags = WORDS(VECTOR_FLAGS),
    .lanes = 4,
    .registers = 16,
    .lacks_fma = true,
    .dot_depth = 2,
    .dot_input = DTYPE_INT16,
    .dot_spare_registers = 1,
    .tiles_read_quads = true,
    .suffix = "sse2",
    SHARES_WEIGHTS,
};

const Target target_x86_64 = {
    .name = "x86-64",
    .summary = "any x86-64; picks AVX-512, AVX2 or SSE2 when it runs",
    .features = WORDS("sse2"),
    WITH_VARIANTS(any_avx512, VARIANT(any_avx512), VARIANT_FOR_DOTS(any_avx2_vnni),
                  VARIANT(any_avx2), VARIANT(any_sse2)),
    ON_HOST,
};
