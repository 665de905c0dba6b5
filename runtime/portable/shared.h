/* Flash may be scarce, so all layers share one copy of each kernel and pass it their shape. Only
 * the kernels and variants that a model uses are kept. */
#pragma once

#include "simd/compiler.h"

#ifdef INGOT_KERNEL_SECTION
#define KERNEL_PLACE __attribute__((section(INGOT_KERNEL_SECTION)))
#else
#define KERNEL_PLACE
#endif

#if defined(__clang__)
#define MAYBE_UNUSED __attribute__((unused))
#define SHARED static KERNEL_PLACE __attribute__((noinline, unused))
#elif defined(__GNUC__) /* which would make a copy for each constant shape at -O3 */
#define MAYBE_UNUSED __attribute__((unused))
#define SHARED static KERNEL_PLACE __attribute__((noinline, noclone, unused))
#else
#define MAYBE_UNUSED
#define SHARED static
#endif

INLINE void clamp_one_by_one(int8_t *bytes, int low, int high, int count)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (int8_t)least(most(bytes[i], low), high);
}

/* Adds `count` pixels to the sums of four channels. */
INLINE void add_up_one_by_one(int32_t *sums, const int8_t *from, int step, int count)
{
    for (; count > 0; count--, from += step)
        UNROLLED (i, 4)
            sums[i] += from[i];
}

/* The rows from `first` on that follow one another in a ring of `held`, up to `most_rows`. */
INLINE int rows_in_line(int first, int most_rows, int held)
{
    return least(most_rows, held - (int)((unsigned)first % (unsigned)held));
}

INLINE size_t ring_offset(int row, int held, int row_bytes)
{
    return (size_t)((unsigned)row % (unsigned)held) * (size_t)row_bytes;
}
