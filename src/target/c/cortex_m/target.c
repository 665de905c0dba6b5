#include "target/c/cortex_m/target.h"

#include <string.h>

#include "target/c/cortex_m/boards.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/isa.h"
#include "target/c/kernels/kernels.h"
#include "target/c/target.h"

#define USUAL_KERNELS                                                                    \
    &cortex_depthwise_i8, &cortex_convolution_i8, &cortex_add_i8, &cortex_pool_i8,       \
        &cortex_softmax_i8, &kernel_softmax_i8, &cortex_gate_i16, &cortex_depthwise_f32, \
        &cortex_banded_f32, &cortex_convolution_f32, &cortex_fourier_i16,                \
        &cortex_block_product_f32, &cortex_block_convolution_f32

static const Kernel *const kernels[] = {USUAL_KERNELS,
                                        &cortex_convolution_in_parts,
                                        &cortex_convolution_i16,
                                        &cortex_matmul_i8,
                                        &cortex_multiply_i8,
                                        &cortex_resize_i8,
                                        &cortex_squared_difference_i8,
                                        &cortex_pool_f32,
                                        NULL};

/* For a tight budget. Generated loops need no scratch, and fuse with more of their neighbours. */
static const Kernel *const lean_kernels[] = {USUAL_KERNELS, NULL};

/* An unaligned access faults in Device memory, which external RAM often is. */
#define COMMON_FLAGS "-mthumb", "-mno-unaligned-access", EXACT_FLAGS, "-fno-math-errno"

/* The last arguments are the flags that name the core. */
#define PLAN_MEMBERS(kind, runtime_header, ...)                                                \
    .alignment = 8, .chains = CHAIN_WHEN_CHEAP, .compressed_width = 1,                         \
    .transposes_constants = true, .details = &(const Isa)                                      \
    {                                                                                          \
        .core = (kind), .header = (runtime_header), .cflags = WORDS(__VA_ARGS__, COMMON_FLAGS) \
    }

#define PLAN(...)                                      \
    (&(const PlanTarget){                              \
        PLAN_MEMBERS(__VA_ARGS__), .kernels = kernels, \
        .leaner = &(const PlanTarget){PLAN_MEMBERS(__VA_ARGS__), .kernels = lean_kernels}})

static bool names_core(const char *flag)
{
    return flag[1] == 'm' && strcmp(flag, "-mno-unaligned-access") != 0;
}

/* The emitter refuses --threads, and says why. */
#define FIRMWARE                                                                   \
    WRITES_C("arm-none-eabi-gcc"),                                                 \
        .takes = {.threads = true}, .can = {C_ABILITIES, .run_in_sequence = true}, \
        .packaging.suits_boards = true, .packaging.needs_toolchain = true,         \
        .packaging.names_core = names_core, .obstacle = firmware_obstacle, .run = firmware_run

const Target target_cortex_m0 = {
    .name = "cortex-m0",
    .summary = "Cortex-M0 and up, in portable integer C",
    .plan = PLAN(CORE_PORTABLE, "portable/core.h", "-mcpu=cortex-m0", "-mfloat-abi=soft"),
    /* QEMU's one Cortex-M0 has 16 KB of RAM, so this is an M3, which has its instructions. */
    .run_details = &board_cortex_m3,
    FIRMWARE,
};

const Target target_cortex_m4 = {
    .name = "cortex-m4",
    .summary = "Cortex-M4, with DSP instructions",
    .plan = PLAN(CORE_DSP, "cortex_m/dsp.h", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16",
                 "-mfloat-abi=hard"),
    .run_details = &board_cortex_m4,
    FIRMWARE,
};

const Target target_cortex_m7 = {
    .name = "cortex-m7",
    .summary = "Cortex-M7, with DSP instructions",
    .plan = PLAN(CORE_DSP, "cortex_m/dsp.h", "-mcpu=cortex-m7", "-mfpu=fpv5-sp-d16",
                 "-mfloat-abi=hard"),
    .run_details = &board_cortex_m7,
    FIRMWARE,
};

const Target target_cortex_m33 = {
    .name = "cortex-m33",
    .summary = "Cortex-M33, with DSP instructions",
    .plan = PLAN(CORE_DSP, "cortex_m/dsp.h", "-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16",
                 "-mfloat-abi=hard"),
    .run_details = &board_cortex_m33,
    FIRMWARE,
};

const Target target_cortex_m55 = {
    .name = "cortex-m55",
    .summary = "Cortex-M55 and M85, with Helium",
    .plan = PLAN(CORE_HELIUM, "cortex_m/helium.h", "-mcpu=cortex-m55", "-mfloat-abi=hard"),
    .run_details = &board_cortex_m55,
    .packaging.needs_fpu = true, /* Helium has the FPU's registers */
    FIRMWARE,
};
