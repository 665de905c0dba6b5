/* What RISC-V cores with and without vectors share. No kernel makes an unaligned access, or touches
 * gp or tp. */
#pragma once

#include "portable/shared.h"

#if !defined(__riscv) || __riscv_xlen != 32 || !defined(__riscv_mul) || defined(__riscv_32e)
#error "this model needs a RISC-V core with RV32IM; build it with the cflags of its report"
#endif

/* (x * multiplier + 2^30) >> 31, for a multiplier that is not negative. Doubling the multiplier
 * puts the result in the upper word, and the bit that rounds it at the top of the lower. */
INLINE int32_t product_high(int32_t x, int32_t multiplier)
{
    uint32_t doubled = (uint32_t)multiplier << 1;
    int32_t upper;
    __asm__("mulhsu %0, %1, %2" : "=r"(upper) : "r"(x), "r"(doubled));
    return upper + (int32_t)((uint32_t)x * doubled >> 31);
}

INLINE void add_up_four(int32_t *sums, const int8_t *from, int step, int count)
{
    add_up_one_by_one(sums, from, step, count);
}
