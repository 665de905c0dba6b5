#include "target/c/riscv/target.h"

#include <string.h>

#include "target/c/cortex_m/kernels.h"
#include "target/c/kernels/kernels.h"
#include "target/c/riscv/boards.h"
#include "target/c/riscv/flash.h"
#include "target/c/riscv/kernels.h"
#include "target/c/target.h"

/* All but its own are among the Cortex-M0's, which are plain C. */
#define KERNELS(add)                                                                             \
    ((const Kernel *const[]){&riscv_depthwise_i8, &cortex_depthwise_i8, &riscv_convolution_i8,   \
                             &riscv_convolution_in_parts, add, &cortex_pool_i8,                  \
                             &cortex_depthwise_f32, &cortex_banded_f32, &cortex_convolution_f32, \
                             &kernel_softmax_i8, &cortex_block_product_f32,                      \
                             &cortex_block_convolution_f32, NULL})

/* An unaligned access traps on many cores. */
#define FLAGS(arch) WORDS(arch, "-mabi=ilp32", "-mstrict-align", EXACT_FLAGS, "-fno-math-errno")

static const Isa scalar_isa = {
    .core = CORE_PORTABLE, .header = "riscv/scalar.h", .cflags = FLAGS(RISCV_SCALAR_ARCH)};

const Isa riscv_vector_isa = {
    .core = CORE_PORTABLE, .header = "riscv/vector.h", .cflags = FLAGS(RISCV_VECTOR_ARCH)};

#define PLAN(isa, add)                                 \
    (&(const PlanTarget){.kernels = KERNELS(add),      \
                         .alignment = 8,               \
                         .chains = CHAIN_WHEN_CHEAP,   \
                         .compressed_width = 1,        \
                         .transposes_constants = true, \
                         .details = (isa)})

static bool names_core(const char *flag)
{
    return flag[1] == 'm' && strcmp(flag, "-mstrict-align") != 0;
}

/* The emitter refuses --threads, and says why. */
#define FIRMWARE                                                                           \
    .emit = c_emit, .flash_use = riscv_flash_use, .extensions = {".h", ".c"},              \
    .next_step = "riscv64-unknown-elf-gcc --specs=picolibc.specs -O2@cflags@ -c @name@.c", \
    .takes = {.threads = true}, .can = {C_ABILITIES, .run_in_sequence = true},             \
    .packaging.suits_boards = true, .packaging.needs_toolchain = true,                     \
    .packaging.names_core = names_core, .obstacle = firmware_obstacle, .run = firmware_run

const Target target_riscv32 = {
    .name = "riscv32",
    .summary = "RISC-V microcontrollers, with RV32IMC",
    .plan = PLAN(&scalar_isa, &cortex_add_i8),
    .run_details = &board_riscv32,
    .packaging.suits_esp32 = true,
    FIRMWARE,
};

const Target target_riscv32_vector = {
    .name = "riscv32-vector",
    .summary = "the same with Zve32x, for vectors of 128 bits or more",
    .plan = PLAN(&riscv_vector_isa, &riscv_vector_add_i8),
    .run_details = &board_riscv32_vector,
    FIRMWARE,
};
