/* The compile-time halves of the kernels in runtime/riscv. */
#ifndef INGOT_TARGET_C_RISCV_KERNELS_H
#define INGOT_TARGET_C_RISCV_KERNELS_H

#include "target/c/isa.h"

extern const Kernel riscv_convolution_i8, riscv_convolution_in_parts;
extern const Kernel riscv_depthwise_i8, riscv_vector_add_i8;

extern const Isa riscv_vector_isa;

static inline bool riscv_has_vectors(const PlanTarget *target)
{
    return isa_of(target) == &riscv_vector_isa;
}

#endif
