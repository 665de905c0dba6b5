#include "target/c/cortex_m/boards.h"

enum { INSTRUCTION_NS = 128, HUNDREDTH_NS = 10000000 };

/* By the bits of the configurable fault status register. */
static const char *fault_cause(uint32_t status)
{
    static const struct {
        uint32_t bits;
        const char *cause;
    } causes[] = {
        {0x00101818, "its stack overflowed"},
        {0x0000ffff, "it reached memory that is not there"},
        {0x00010000, "it met an undefined instruction"},
        {0x00080000, "it used an FPU that is off or absent"},
        {0x01000000, "it made an unaligned access"},
    };
    for (int i = 0; i < COUNT(causes); i++)
        if (status & causes[i].bits)
            return causes[i].cause;
    return "a hard fault";
}

static const BoardFamily cortex_m = {
    .compiler = {"arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi"},
    .emulator = {"qemu-system-arm", "qemu-system-arm"},
    .core_file = "cortex_m/board.h",
    .fault_register = "CFSR",
    .fault_cause = fault_cause,
    .coarse_step = HUNDREDTH_NS / INSTRUCTION_NS,
};

/* The counters are in the FPGA's I/O block. */
#define MPS(name, reset, start, mebibytes, counters, tick_ns)                                    \
    {                                                                                            \
        .family = &cortex_m, .machine = (name), .emulator_options = "-icount shift=7,sleep=off", \
        .vectors = (reset), .memory = (start), .memory_bytes = (int64_t)(mebibytes)*MEBIBYTE,    \
        .fine_period = (INT64_C(1) << 32) * (tick_ns) / INSTRUCTION_NS,                          \
        .flags = "-DBOARD_COUNTERS=" #counters " -DBOARD_TICK_NS=" #tick_ns                      \
    }

const Board board_cortex_m3 = MPS("mps2-an385", 0, 0x21000000, 16, 0x40028000, 40);
const Board board_cortex_m4 = MPS("mps2-an386", 0, 0x21000000, 16, 0x40028000, 40);
const Board board_cortex_m7 = MPS("mps2-an500", 0, 0x60000000, 16, 0x40028000, 40);
const Board board_cortex_m33 = MPS("mps2-an505", 0x10000000, 0x80000000, 16, 0x50302000, 50);
const Board board_cortex_m55 = MPS("mps3-an547", 0, 0x60000000, 256, 0x49302000, 50);
