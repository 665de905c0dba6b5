/* A RISC-V core without vectors. */
#pragma once

#include "riscv/common.h"

typedef uint32_t __attribute__((may_alias)) AnyWord;

/* In these loops, OPAQUE keeps the compiler from calling memcpy or memset, which in a small C
 * library go byte by byte. */
SHARED void copy_bytes(int8_t *to, const int8_t *from, int count)
{
    const int8_t *end = from + count;
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0)
        for (const int8_t *last = end - (count & 7); from != last; from += 8, to += 8) {
            AnyWord first = ((const AnyWord *)from)[0], second = ((const AnyWord *)from)[1];
            ((AnyWord *)to)[0] = first;
            ((AnyWord *)to)[1] = second;
            OPAQUE(to);
        }
    while (from != end) {
        *to++ = *from++;
        OPAQUE(to);
    }
}

INLINE void fill_bytes(int8_t *to, int value, int count)
{
    for (const int8_t *end = to + count; to != end; to++) {
        *to = (int8_t)value;
        OPAQUE(to);
    }
}

INLINE void raise_bytes(int8_t *to, const int8_t *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = (int8_t)most(to[i], from[i]);
}

INLINE void clamp_bytes(int8_t *bytes, int low, int high, int count)
{
    clamp_one_by_one(bytes, low, high, count);
}
