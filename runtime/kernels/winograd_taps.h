/* Takes a filter's nine taps back out of its Winograd transform, for the rare patch that is
 * convolved directly. Along each axis, the first and last points hold the outer taps, and the
 * middle tap is the difference of the next two points.
 *
 * That difference loses a tap that is far smaller than its neighbours, so the compiler lists those
 * as they are. */
#pragma once

#include "simd/vector.h"

/* Taps are recovered for a vector of filters and LANES channels at a time: [tap][channel][lane]. */
enum { GROUP_TAPS = 9 * LANES * LANES };

/* A place counts through all groups of taps. They are listed by group, and the last is -1. */
typedef struct {
    const int32_t *places;
    const float *values;
} ListedTaps;

/* The three taps of one axis, each but for a factor, from points that lie `step` apart. */
INLINE void recover_line(int n, const float *points, size_t step, VecF32 *taps)
{
    taps[0] = f32_load(points, LANES);
    taps[1] = f32_load(points + step, LANES) - f32_load(points + 2 * step, LANES);
    taps[2] = f32_load(points + (n + 1) * step, LANES);
}

/* One channel's taps. `factors` undoes what the transform multiplied an axis's three by. */
INLINE void recover_taps(int n, const float *factors, const float *points, size_t step, float *to)
{
    VecF32 taps[3][3], minus[3];
    size_t row = (n + 2) * step;
    recover_line(n, points, step, taps[0]);
    recover_line(n, points + row, step, taps[1]);
    recover_line(n, points + 2 * row, step, minus);
    recover_line(n, points + (n + 1) * row, step, taps[2]);
    UNROLLED (x, 3)
        taps[1][x] -= minus[x];
    UNROLLED (tap, 9)
        f32_store(to + (size_t)tap * LANES * LANES,
                  taps[tap / 3][tap % 3] * (factors[tap / 3] * factors[tap % 3]), LANES);
}

/* Puts in the listed taps of the group that starts at place `first`, and moves past them. */
INLINE void take_listed_taps(ListedTaps *listed, int32_t first, float *group)
{
    while (*listed->places >= first && *listed->places < first + GROUP_TAPS)
        group[*listed->places++ - first] = *listed->values++;
}

INLINE void skip_listed_taps(ListedTaps *listed, int32_t first)
{
    for (; *listed->places >= 0 && *listed->places < first; listed->places++)
        listed->values++;
}
