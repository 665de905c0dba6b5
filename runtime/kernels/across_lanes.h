/* Float work that crosses the lanes of a vector: dot products, and transposing. */
#pragma once

#include "simd/vector.h"

enum { ROW_VECTORS = 8 };

INLINE VecI32 lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return i32_load(numbers);
}

/* sums[ROW_VECTORS] += left[at] * columns[ROW_VECTORS][at], for `count` terms side by side. */
INLINE void add_dot_terms(VecF32 *sums, const float *left, const float *const *columns, int at,
                          int count)
{
    VecF32 x = f32_load(left + at, count);
    UNROLLED (i, ROW_VECTORS)
        sums[i] = f32_fma(x, f32_load(columns[i] + at, count), sums[i]);
}

/* Lane i is lane i ^ distance of `x`. */
INLINE VecF32 swap_lanes(VecF32 x, int distance)
{
#ifdef __clang__
    VecF32 swapped = x;
    UNROLLED (i, LANES)
        swapped[i] = x[i ^ distance];
    return swapped;
#else
    return __builtin_shuffle(x, lane_numbers() ^ distance);
#endif
}

/* Takes runs of `length` lanes from `a` and `b` by turns: their even runs, or their odd ones. */
INLINE VecF32 alternate_runs(VecF32 a, VecF32 b, int length, int are_odd)
{
    int skipped = are_odd ? length : 0;
#ifdef __clang__
    VecF32 runs = a;
    UNROLLED (i, LANES)
        runs[i] = (i & length ? b : a)[(i & ~length) + skipped];
    return runs;
#else
    VecI32 lanes = lane_numbers();
    return __builtin_shuffle(a, b, (lanes & ~length) + skipped + (((lanes & length) != 0) & LANES));
#endif
}

/* Leaves the total of each of sums[ROW_VECTORS] in a lane of the first few, in order. Each step
 * halves the vectors, and the lanes that each total is spread over. */
INLINE void gather_totals(VecF32 *sums)
{
    UNROLLED (step, __builtin_ctz(LANES)) {
        int distance = 1 << step, count = ceiling(ROW_VECTORS, distance);
        UNROLLED (i, ceiling(count, 2)) {
            VecF32 a = sums[i + i], b = sums[least(i + i + 1, count - 1)];
            sums[i] = alternate_runs(a, b, distance, 0) + alternate_runs(a, b, distance, 1);
        }
    }
}

/* Exchanges the corners of squares whose sides are twice this distance. */
INLINE void exchange_corners(VecF32 *x, int distance)
{
    UNROLLED (pair, distance < LANES ? LANES / 2 : 0) {
        int i = pair + pair / distance * distance;
        VecF32 a = x[i], b = x[i + distance];
        x[i] = alternate_runs(a, b, distance, 0);
        x[i + distance] = alternate_runs(a, b, distance, 1);
    }
}

/* With a loop over the distances, clang learns them too late, and moves each lane on its own. */
INLINE void transpose_square(VecF32 *x)
{
    exchange_corners(x, 1);
    exchange_corners(x, 2);
    exchange_corners(x, 4);
    exchange_corners(x, 8);
}
