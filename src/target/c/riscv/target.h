/* The 32-bit RISC-V microcontrollers. */
#ifndef INGOT_TARGET_C_RISCV_TARGET_H
#define INGOT_TARGET_C_RISCV_TARGET_H

#include "target/target.h"

extern const Target target_riscv32, target_riscv32_vector;

#endif
