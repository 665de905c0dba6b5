/* The quick form of portable/add.h, in vectors. It rounds as riscv/narrow_vector.h does. */
#pragma once

#include "portable/add.h"
#include "riscv/narrow_vector.h"

/* clang-format off */
SHARED void add_quickly(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                        int count)
{
    const ResultShape *to = &shape->to;
    int lanes;
    __asm__ volatile(
        "csrwi vxrm, 0\n"
        "1: vsetvli %[lanes], %[count], e8, m1, ta, ma\n"
        "vle8.v v1, (%[b])\n"
        "vle8.v v2, (%[a])\n"
        "add %[b], %[b], %[lanes]\n"
        "add %[a], %[a], %[lanes]\n"
        "vwsub.vx v4, v1, %[b_zero]\n"
        "vwsub.vx v6, v2, %[a_zero]\n"
        "vsetvli zero, zero, e32, m4, ta, ma\n"
        "vsext.vf2 v8, v4\n"
        "vsext.vf2 v12, v6\n"
        "vsll.vi v8, v8, 20\n"
        "vsll.vi v12, v12, 19\n"
        "vsmul.vx v8, v8, %[b_multiplier]\n"
        "vsra.vi v16, v8, 31\n"
        "vadd.vv v8, v8, v16\n"
        "vssra.vx v8, v8, %[b_shift]\n"
        "vadd.vv v8, v8, v12\n"
        "vsmul.vx v8, v8, %[multiplier]\n"
        "vsra.vi v16, v8, 31\n"
        "vadd.vv v8, v8, v16\n"
        "vsetvli zero, zero, e16, m2, ta, ma\n"
        "vnclip.wx v2, v8, %[shift]\n"
        "sub %[count], %[count], %[lanes]\n"
        STORE_STEPS
        "add %[output], %[output], %[lanes]\n"
        "bnez %[count], 1b"
        : [lanes] "=&r"(lanes), [count] "+&r"(count), [a] "+&r"(a), [b] "+&r"(b),
          [output] "+&r"(output)
        : [a_zero] "r"(shape->a.zero), [b_zero] "r"(shape->b.zero),
          [b_multiplier] "r"(shape->b.multiplier), [b_shift] "r"(-shape->b.shift),
          [multiplier] "r"(shape->multiplier), [shift] "r"(-shape->shift), [zero] "r"(to->zero),
          [low] "r"(to->low - to->zero), [high] "r"(to->high - to->zero)
        : VECTOR_STATE);
}
/* clang-format on */
