/* 16-bit filters stay as they are, an eighth of the size of their Winograd transform, which is made
 * as it is needed. It takes three taps for a polynomial and evaluates that at each point. Dividing
 * by the points' Lagrange denominators is left to the sums, which are far fewer. */
#pragma once

#include "kernels/half_weights.h"
#include "kernels/winograd_points.h"
#include "shapes/tiling.h"

INLINE float lagrange_factor(int n, int point)
{
    const float a = near_point, b = far_point;
    if (point == n + 1)
        return 1;
    if (n == 2)
        return point == 0 ? 1 : 0.5F;
    return point == 0  ? 1 / (a * a * b * b)
           : point < 3 ? 1 / (2 * a * a * (a * a - b * b))
                       : 1 / (2 * b * b * (b * b - a * a));
}

/* For all but the first point and the last. They come in pairs of opposite sign. */
INLINE float inner_point(int n, int point)
{
    float size = n == 2 ? 1 : point < 3 ? near_point : far_point;
    return point % 2 ? size : -size;
}

/* From one point's weights to the next. A spare line keeps them out of each other's cache sets. */
INLINE size_t half_point_size(int channels, int vectors)
{
    return (size_t)channels * vectors * LANES + 16;
}

/* The taps of a block of filters, on their way to row `y` of its points. */
typedef struct {
    const HalfWeights *weights;
    const uint8_t *from[MAX_TILE_VECTORS];
    size_t channels;
    int is_outer; /* the first and the last row of points need only that row of taps */
    float at;
} TapRows;

INLINE VecF32 tap_column(const TapRows *taps, int x, size_t channel, int v)
{
    size_t step = x * taps->channels + channel, row = 3 * taps->channels;
    VecF32 top = half_load(taps->weights, taps->from[v], step);
    if (taps->is_outer)
        return top;
    VecF32 middle = half_load(taps->weights, taps->from[v], step + row),
           bottom = half_load(taps->weights, taps->from[v], step + 2 * row);
    return add_scaled(top, taps->at, add_scaled(middle, taps->at, bottom));
}

/* The first and the last point are in place. They are the outer columns. */
INLINE void store_inner_points(int n, VecF32 middle, float *to, size_t step)
{
    VecF32 left = f32_load(to, LANES), right = f32_load(to + (n + 1) * step, LANES);
    UNROLLED (pair, n / 2) {
        int point = 2 * pair + 1;
        float at = inner_point(n, point);
        VecF32 even = add_scaled(left, at * at, right);
        f32_store(to + point * step, add_scaled(even, at, middle), LANES);
        f32_store(to + (point + 1) * step, add_scaled(even, -at, middle), LANES);
    }
}

/* One column at a time: all nine taps of a channel often lie in one set of the cache. */
INLINE void transform_tap_rows(const TapRows *taps, int n, int vectors, float *to)
{
    const size_t step = half_point_size((int)taps->channels, vectors);
    ROLLED
    for (int side = 0; side < 2; side++) {
        ROLLED
        for (size_t channel = 0; channel < taps->channels; channel++)
            UNROLLED (v, vectors)
                f32_store(to + step * side * (n + 1) + (channel * vectors + v) * LANES,
                          tap_column(taps, 2 * side, channel, v), LANES);
    }
    ROLLED
    for (size_t channel = 0; channel < taps->channels; channel++)
        UNROLLED (v, vectors)
            store_inner_points(n, tap_column(taps, 1, channel, v),
                               to + (channel * vectors + v) * LANES, step);
}

/* Fills [point][channel][vectors] with row `y` of a block's points. */
INLINE void transform_halves(const HalfWeights *weights, int n, int vectors, int block, int y,
                             float *to)
{
    TapRows taps = {weights, {NULL}, (size_t)weights->depth / 9, 0, inner_point(n, y)};
    size_t first = y == n + 1 ? 6 * taps.channels : 0;
    UNROLLED (v, vectors)
        taps.from[v] =
            half_vector(weights, (block * vectors + v) * LANES) + first * HALF_STEP_BYTES;
    if (y > 0 && y <= n) {
        transform_tap_rows(&taps, n, vectors, to);
    } else {
        taps.is_outer = 1;
        transform_tap_rows(&taps, n, vectors, to);
    }
}

/* Fills [tap][channel][lane] for a vector of filters and LANES channels, from `channel` on. */
INLINE void widen_taps(const HalfWeights *weights, int filter, int channel, float *to)
{
    const uint8_t *from = half_vector(weights, filter);
    ROLLED
    for (size_t i = 0; i < (size_t)9 * LANES; i++)
        f32_store(to + i * LANES,
                  half_load(weights, from, i / LANES * (weights->depth / 9) + channel + i % LANES),
                  LANES);
}
