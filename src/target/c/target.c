#include "target/c/target.h"

#include "shapes/block_product.h"
#include "target/c/isa.h"
#include "target/c/kernels/kernels.h"

#define VECTOR_FLAGS EXACT_FLAGS, "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"

static const Kernel *const vector_kernels[] = {&kernel_amx_f32,
                                               &kernel_amx_bf16,
                                               &kernel_amx_i8,
                                               &kernel_convolution_bf16,
                                               &kernel_depthwise_f32,
                                               &kernel_winograd_f32,
                                               &kernel_convolution_f32,
                                               &kernel_computed_depthwise_f32,
                                               &kernel_computed_weights_f32,
                                               &kernel_matmul_f32,
                                               &kernel_pool_f32,
                                               &kernel_softmax_f32,
                                               &kernel_normalize_f32,
                                               &kernel_extreme_f32,
                                               &kernel_depthwise_i8,
                                               &kernel_convolution_i8,
                                               &kernel_matmul_i8,
                                               &kernel_add_i8,
                                               &kernel_quantize_f32,
                                               &kernel_pool_i8,
                                               &kernel_softmax_i8,
                                               &kernel_block_product_i8,
                                               &kernel_block_winograd_f32,
                                               &kernel_block_tiles_f32,
                                               &kernel_block_product_f32,
                                               &kernel_block_convolution_f32,
                                               &kernel_attention_f32,
                                               &kernel_rms_normalize_f32,
                                               &kernel_trees_f32,
                                               NULL};

#define WITH_VECTORS(isa)                                                            \
    .unfolds = true, .plan = (&(const PlanTarget){.kernels = vector_kernels,         \
                                                  .alignment = 64,                   \
                                                  .vectorizes = true,                \
                                                  .unswitches = true,                \
                                                  .details = &(isa),                 \
                                                  .chains = CHAIN_FOR_BUDGET,        \
                                                  .compressed_width = PANEL_FILTERS, \
                                                  .transposes_constants = true})

static const CrossTools aarch64 = {"aarch64-linux-gnu-gcc", "qemu-aarch64",
                                   "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"};

static const Isa avx2 = {
    .header = "simd/avx2.h",
    .cflags = WORDS("-mavx2", "-mfma", VECTOR_FLAGS),
    .lanes = 8,
    .registers = 16,
    .dot_depth = 2,
    .dot_input = DTYPE_INT16,
    .dot_spare_registers = 1,
};

const Target target_avx2 = {
    .name = "x86-avx2",
    .summary = "x86-64 with AVX2 and FMA",
    .features = WORDS("avx2", "fma"),
    WITH_VECTORS(avx2),
    ON_HOST,
};

static const Isa avx2_vnni = {
    .header = "simd/avx2_vnni.h",
    .cflags = WORDS("-mavx2", "-mfma", "-mavxvnni", VECTOR_FLAGS),
    .lanes = 8,
    .registers = 16,
    .dot_depth = 4,
    .dot_input = DTYPE_UINT8,
};

const Target target_avx2_vnni = {
    .name = "x86-avx2-vnni",
    .summary = "x86-64 with AVX2, FMA and AVX-VNNI",
    .features = WORDS("avx2", "fma", "avxvnni"),
    WITH_VECTORS(avx2_vnni),
    ON_HOST,
};

#define AVX512_ISA                                                                  \
    .header = "simd/avx512.h",                                                      \
    .cflags = WORDS("-mfma", "-mavx512f", "-mavx512bw", "-mavx512vl", "-mavx512dq", \
                    "-mavx512vnni", "-mprefer-vector-width=512", VECTOR_FLAGS),     \
    .lanes = 16, .registers = 32, .dot_depth = 4, .dot_input = DTYPE_UINT8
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
