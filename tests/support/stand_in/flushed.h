/* Floats as x86's bfloat16 instructions see them: a subnormal is a zero of the same sign. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float stand_in_float(uint32_t bits)
{
    float x;
    bits = bits & 0x7f800000 ? bits : bits & 0x80000000;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline float stand_in_flush(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return stand_in_float(bits);
}

/* The first or the second bfloat16 of a pair. */
static inline float stand_in_value(uint32_t pair, int half)
{
    return stand_in_float(half ? pair & 0xffff0000 : pair << 16);
}
