/* Small integer helpers. */
#ifndef INGOT_BASE_INTEGER_H
#define INGOT_BASE_INTEGER_H

#include <stdint.h>

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamped(int64_t value, int64_t low, int64_t high)
{
    return smaller(larger(value, low), high);
}

/* These take a positive divisor and a dividend of either sign. */
static inline int64_t divide_down(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return divide_up(a, multiple) * multiple;
}

#endif
