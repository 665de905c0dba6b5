/* How much flash a model's C can take on RISC-V. */
#ifndef INGOT_TARGET_C_RISCV_FLASH_H
#define INGOT_TARGET_C_RISCV_FLASH_H

#include "target/c/flash.h"

/* As c_flash_use, for gcc and picolibc. tests/target/riscv holds it to real builds. */
FlashUse riscv_flash_use(Context *cx, const Plan *plan, const PlanTarget *target,
                         const EmitOptions *options);

#endif
