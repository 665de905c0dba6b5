/* Kernels are written once, and specialised by inlining them into a layer whose shape is constant.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline, unused))
#define NOINLINE __attribute__((noinline))

/* Without this, gcc -O2 keeps a tile of accumulators in memory and runs three times slower. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#define UNROLL_TWICE _Pragma("clang loop unroll_count(2)")
#define ROLLED _Pragma("clang loop unroll(disable)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define UNROLL _Pragma("GCC unroll 32")
#define UNROLL_TWICE _Pragma("GCC unroll 2")
#define ROLLED _Pragma("GCC unroll 1")
#endif

INLINE int least(int a, int b)
{
    return a < b ? a : b;
}

INLINE int most(int a, int b)
{
    return a > b ? a : b;
}

INLINE int ceiling(int a, int b)
{
    return (a + b - 1) / b;
}
