/* Kernels are written once, and specialised by inlining them into a layer whose shape is constant.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "float_order.h"

#define INLINE static inline __attribute__((always_inline, unused))
/* Starting on a cache line, a small layer is as quick whatever code comes before it. */
#if defined(__x86_64__) || defined(__aarch64__)
#define NOINLINE __attribute__((noinline, aligned(64)))
#else
#define NOINLINE __attribute__((noinline))
#endif

/* Without this, gcc -O2 keeps a tile of accumulators in memory and runs three times slower. */
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#ifdef __wasm__ /* V8 would make the loads of both steps first, and lose a tile's registers */
#define UNROLL_TWICE ROLLED
#else
#define UNROLL_TWICE _Pragma("clang loop unroll_count(2)")
#endif
#define ROLLED _Pragma("clang loop unroll(disable)")
#define SHORT_LOOP(condition) (condition)
#pragma clang diagnostic ignored "-Wpass-failed"
#elif __GNUC__ < 9 /* which Arduino's cores for Arm still ship */
#define UNROLL
#define UNROLL_TWICE
#define ROLLED
#define SHORT_LOOP(condition) (condition)
#else
#define UNROLL _Pragma("GCC unroll 32")
#define UNROLL_TWICE _Pragma("GCC unroll 2")
#define ROLLED _Pragma("GCC unroll 1")
#define SHORT_LOOP(condition) __builtin_expect_with_probability(condition, 1, 0.5)
#endif

/* Counts i from 0 up to a constant. Unless gcc is told that the loop is short, it takes the body
 * for hundreds of times hotter than the real inner loop, and gives away that loop's registers. */
#define UNROLLED(i, count) \
    UNROLL                 \
    for (int i = 0, i##_end = (count); SHORT_LOOP((i) < i##_end); (i)++)

/* The same for the steps of a tile, which V8 must be given one at a time. */
#ifdef __wasm__
#define UNROLLED_STEPS(i, count) \
    ROLLED                       \
    for (int i = 0; (i) < (count); (i)++)
#else
#define UNROLLED_STEPS UNROLLED
#endif

/* Hides where a value came from. gcc would otherwise hoist a tile's constant loads into registers
 * that its sums need, and spend an instruction on each row's address in the inner loop. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

#ifdef __wasm__
/* A load can add a constant to its address, but clang has it do so only from a pointer like this.
 */
#define BASE_ADDRESS(pointer) __asm__("" : "+r"(pointer))
/* Precedes a store of part of a vector. clang 14 never ends if it finds that only some lanes of a
 * constant matter. */
#define KEEP_WHOLE(vector) __asm__("" : "+r"(vector))
#else
#define BASE_ADDRESS(pointer) (void)0
#define KEEP_WHOLE(vector) (void)0
#endif

/* An integer, because the address may lie past the end of a tensor. */
INLINE void prefetch_at(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* Into the first cache, for what is read very soon. */
INLINE void prefetch_near(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 3); /* NOLINT(performance-no-int-to-ptr) */
}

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
