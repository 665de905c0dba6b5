#include "target/c/riscv/boards.h"

/* By the exception's code in mcause. */
static const char *fault_cause(uint32_t code)
{
    static const char unaligned[] = "it made an unaligned access",
                      absent[] = "it reached memory that is not there";
    static const char *const causes[] = {unaligned,
                                         absent,
                                         "it met an undefined instruction",
                                         "it met a breakpoint",
                                         unaligned,
                                         absent,
                                         unaligned,
                                         absent};
    return code < COUNT(causes) ? causes[code] : "an exception";
}

static const BoardFamily riscv = {
    .compiler = {"riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"},
    .emulator = {"qemu-system-riscv32", "qemu-system-misc"},
    .core_file = "riscv/board.h",
    .fault_register = "mcause",
    .fault_cause = fault_cause,
    .coarse_step = 100, /* the timer ticks at 10 MHz, and an instruction takes 1 ns */
};

/* QEMU puts a device tree at the end of RAM, so that is a little larger than what we use. */
#define VIRT(core)                                                                        \
    .family = &riscv, .machine = "virt",                                                  \
    .emulator_options = "-icount shift=0,sleep=off -m 264M -bios none -cpu " core,        \
    .vectors = 0x80000000, .memory = 0x80001000, .memory_bytes = INT64_C(256) * MEBIBYTE, \
    .fine_period = INT64_C(1) << 32

const Board board_riscv32 = {VIRT("rv32"), .usual_flags = "--specs=picolibc.specs"};

/* The core spoils the lanes past a vector's length, as a real one may. gcc 12 finds no libraries
 * for an -march with vectors, so it is told of those only where it compiles and assembles. */
const Board board_riscv32_vector = {
    VIRT("rv32,v=true,vext_spec=v1.0,elen=32,rvv_ta_all_1s=true"),
    .usual_flags = "--specs=picolibc.specs " RISCV_SCALAR_ARCH,
    .usual_specs = "*cc1_options:\n+ " RISCV_VECTOR_ARCH "\n\n*asm:\n+ " RISCV_VECTOR_ARCH "\n",
};
