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
INLINE VecF32 swap_lanes(VecF32 x, VecI32 lanes, int distance)
{
#ifdef __clang__
    VecF32 swapped = x;
    UNROLLED (i, LANES)
        swapped[i] = x[lanes[i] ^ distance];
    return swapped;
#else
    return __builtin_shuffle(x, lanes ^ distance);
#endif
}

/* Leaves the total of each of sums[ROW_VECTORS] in a lane of the first few, in order. Each step
 * halves the vectors, and the lanes that each total is spread over. */
INLINE void gather_totals(VecF32 *sums)
{
    VecI32 lanes = lane_numbers();
    UNROLLED (step, __builtin_ctz(LANES)) {
        int distance = 1 << step, count = ceiling(ROW_VECTORS, distance);
        VecI32 is_second = (lanes & distance) != 0;
        UNROLLED (i, ceiling(count, 2)) {
            VecI32 a = (VecI32)sums[i + i], b = (VecI32)sums[least(i + i + 1, count - 1)];
            VecI32 change = (a ^ b) & is_second;
            sums[i] = (VecF32)(a ^ change) + swap_lanes((VecF32)(b ^ change), lanes, distance);
        }
    }
}

/* Each step exchanges the corners of squares that are twice as large as before. */
INLINE void transpose_square(VecF32 *x)
{
    VecI32 lanes = lane_numbers();
    UNROLLED (step, __builtin_ctz(LANES))
        UNROLLED (i, LANES) {
            int distance = 1 << step;
            if (i & distance)
                continue;
            VecI32 change = (VecI32)swap_lanes(x[i], lanes, distance) ^ (VecI32)x[i + distance];
            change &= (lanes & distance) == 0;
            x[i] = (VecF32)((VecI32)x[i] ^ (VecI32)swap_lanes((VecF32)change, lanes, distance));
            x[i + distance] = (VecF32)((VecI32)x[i + distance] ^ change);
        }
}
