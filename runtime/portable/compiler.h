/* What kernels ask of a compiler. All of it is optional: one without GNU's extensions gets ISO C.
 */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if INT_MAX < 2147483647
#error "this model needs a 32-bit processor; int is too narrow on this one"
#endif

#if defined(__GNUC__) || defined(__clang__)
#define INLINE static inline __attribute__((always_inline, unused))
#else
#define INLINE static inline
#endif

#if defined(__GNUC__) && __GNUC__ >= 9 && !defined(__clang__)
#define UNROLL _Pragma("GCC unroll 32")
#else
#define UNROLL
#endif
#define UNROLLED(i, count) \
    UNROLL                 \
    for (int i = 0; (i) < (count); (i)++)

/* Whether the compiler has vectors to make of plain loops. Results are the same either way. */
#ifndef INGOT_HAS_VECTORS
#if defined(__SSE2__) || defined(_M_X64) || defined(__ARM_NEON) || defined(_M_ARM64) || \
    defined(__wasm_simd128__) || defined(__riscv_vector) || defined(__ALTIVEC__)
#define INGOT_HAS_VECTORS 1
#else
#define INGOT_HAS_VECTORS 0
#endif
#endif

/* Hides where a value came from, so that a scalar loop keeps its order and its few registers. */
#if defined(__GNUC__) && !INGOT_HAS_VECTORS
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))
#else
#define OPAQUE(value) (void)0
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
