#include "target/c/isa.h"

#include "target/c/cortex_m/kernels.h"
#include "target/c/kernels/kernels.h"

/* Layers reuse the arena for values of different types. Contraction is off so that a float result
 * does not depend on which elements a compiler chose to vectorise; kernels ask for FMA by name. */
#define EXACT_FLAGS "-fno-strict-aliasing", "-ffp-contract=off"
#define VECTOR_FLAGS EXACT_FLAGS, "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"

static const Kernel *const no_kernels[] = {NULL};

static const Kernel *const vector_kernels[] = {&kernel_depthwise_f32,   &kernel_winograd_f32,
                                               &kernel_convolution_f32, &kernel_matmul_f32,
                                               &kernel_pool_f32,        &kernel_softmax_f32,
                                               &kernel_normalize_f32,   &kernel_extreme_f32,
                                               &kernel_depthwise_i8,    &kernel_convolution_i8,
                                               &kernel_add_i8,          &kernel_pool_i8,
                                               &kernel_softmax_i8,      NULL};

static const Isa portable = {.name = "c", .cflags = (const char *const[]){EXACT_FLAGS, NULL}};

static const Isa avx2 = {
    .name = "x86-avx2",
    .header = "simd/avx2.h",
    .cflags = (const char *const[]){"-mavx2", "-mfma", VECTOR_FLAGS, NULL},
    .lanes = 8,
    .registers = 16,
    .dot_depth = 2,
    .dot_input = DTYPE_INT16,
    .dot_spare_registers = 1,
};

static const Isa avx512 = {
    .name = "x86-avx512",
    .header = "simd/avx512.h",
    .cflags =
        (const char *const[]){"-mfma", "-mavx512f", "-mavx512bw", "-mavx512vl", "-mavx512dq",
                              "-mavx512vnni", "-mprefer-vector-width=512", VECTOR_FLAGS, NULL},
    .lanes = 16,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_UINT8,
};

static const Isa neon = {
    .name = "arm-neon",
    .header = "simd/neon.h",
    .cflags = (const char *const[]){VECTOR_FLAGS, NULL},
    .lanes = 4,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_INT8,
    .dot_spare_registers = 4,
};

static const Isa neon_dot = {
    .name = "arm-neon-dot",
    .header = "simd/neon.h",
    .cflags = (const char *const[]){"-march=armv8.2-a+dotprod", VECTOR_FLAGS, NULL},
    .lanes = 4,
    .registers = 32,
    .dot_depth = 4,
    .dot_input = DTYPE_INT8,
};

/* An unaligned access faults in Device memory, which external RAM often is. */
#define CORTEX_FLAGS(...)                                                                \
    ((const char *const[]){__VA_ARGS__, "-mthumb", "-mno-unaligned-access", EXACT_FLAGS, \
                           "-fno-math-errno", NULL})

static const Kernel *const cortex_kernels[] = {
    &cortex_depthwise_i8,  &cortex_convolution_i8,  &cortex_add_i8,     &cortex_pool_i8,
    &cortex_depthwise_f32, &cortex_convolution_f32, &kernel_softmax_i8, NULL};

static const Isa cortex_m0 = {
    .name = "cortex-m0",
    .header = "cortex_m/portable.h",
    .cflags = CORTEX_FLAGS("-mcpu=cortex-m0", "-mfloat-abi=soft"),
    .core = CORE_PORTABLE,
};

static const Isa cortex_m4 = {
    .name = "cortex-m4",
    .header = "cortex_m/dsp.h",
    .cflags = CORTEX_FLAGS("-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"),
    .core = CORE_DSP,
};

static const Isa cortex_m7 = {
    .name = "cortex-m7",
    .header = "cortex_m/dsp.h",
    .cflags = CORTEX_FLAGS("-mcpu=cortex-m7", "-mfpu=fpv5-sp-d16", "-mfloat-abi=hard"),
    .core = CORE_DSP,
};

static const Isa cortex_m33 = {
    .name = "cortex-m33",
    .header = "cortex_m/dsp.h",
    .cflags = CORTEX_FLAGS("-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16", "-mfloat-abi=hard"),
    .core = CORE_DSP,
};

static const Isa cortex_m55 = {
    .name = "cortex-m55",
    .header = "cortex_m/helium.h",
    .cflags = CORTEX_FLAGS("-mcpu=cortex-m55", "-mfloat-abi=hard"),
    .core = CORE_HELIUM,
};

const Target target_c = {
    no_kernels, 16, false, &portable, .sweeps = SWEEP_FOR_BUDGET, .transposes_constants = true};
const Target target_avx2 = {
    vector_kernels, 64, true, &avx2, .sweeps = SWEEP_FOR_BUDGET, .transposes_constants = true};
const Target target_avx512 = {
    vector_kernels, 64, true, &avx512, .sweeps = SWEEP_FOR_BUDGET, .transposes_constants = true};
const Target target_neon = {
    vector_kernels, 64, true, &neon, .sweeps = SWEEP_FOR_BUDGET, .transposes_constants = true};
const Target target_neon_dot = {
    vector_kernels, 64, true, &neon_dot, .sweeps = SWEEP_FOR_BUDGET, .transposes_constants = true};
const Target target_cortex_m0 = {
    cortex_kernels, 8, false, &cortex_m0, .sweeps = SWEEP_WHEN_CHEAP, .transposes_constants = true};
const Target target_cortex_m4 = {
    cortex_kernels, 8, false, &cortex_m4, .sweeps = SWEEP_WHEN_CHEAP, .transposes_constants = true};
const Target target_cortex_m7 = {
    cortex_kernels, 8, false, &cortex_m7, .sweeps = SWEEP_WHEN_CHEAP, .transposes_constants = true};
const Target target_cortex_m33 = {cortex_kernels,
                                  8,
                                  false,
                                  &cortex_m33,
                                  .sweeps = SWEEP_WHEN_CHEAP,
                                  .transposes_constants = true};
const Target target_cortex_m55 = {cortex_kernels,
                                  8,
                                  false,
                                  &cortex_m55,
                                  .sweeps = SWEEP_WHEN_CHEAP,
                                  .transposes_constants = true};

const Isa *isa_of(const Target *target)
{
    return target->details;
}
