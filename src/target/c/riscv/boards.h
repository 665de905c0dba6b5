/* QEMU's `virt` machine, with a core that has vectors and with one that has none. */
#ifndef INGOT_TARGET_C_RISCV_BOARDS_H
#define INGOT_TARGET_C_RISCV_BOARDS_H

#include "target/c/firmware/run.h"

#define RISCV_SCALAR_ARCH "-march=rv32imc"
#define RISCV_VECTOR_ARCH "-march=rv32imc_zicsr_zve32x_zvl128b"

extern const Board board_riscv32, board_riscv32_vector;

#endif
