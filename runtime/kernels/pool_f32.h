/* Float pooling, and reductions along any axes but the last. */
#pragma once

#include "kernels/finish_f32.h"
#include "kernels/long_sum.h"
#include "kernels/pool.h"
#include "shapes/pool_f32.h"

/* Takes in some of the taps in row `y` of the window. `input` points at the first channel. */
INLINE void pool_taps_f32(const PoolF32 *shape, VecF32 *totals, const float *input,
                          const PoolWindow *window, int y, Taps across, int channels)
{
    for (int x = across.first; x < across.last; x++) {
        const float *from = input + pool_source(&shape->image, window, y, x);
        UNROLLED (v, ceiling(channels, LANES)) {
            VecF32 value = f32_load(from + (size_t)v * LANES, channels - v * LANES);
            totals[v] =
                shape->kind == POOLING_MAXIMUM ? f32_maximum(totals[v], value) : totals[v] + value;
        }
    }
}

INLINE void pool_long_sum_f32(const PoolF32 *shape, VecF32 *totals, const float *input,
                              const PoolWindow *window, int channels)
{
    VecF32 room[POOL_VECTORS][SUM_LEVELS];
    LongSum sum = long_sum_begin(room, ceiling(channels, LANES), SUM_BLOCK);
    for (int y = window->down.first; y < window->down.last; y++)
        for (int x = window->across.first, count; x < window->across.last; x += count) {
            count = least(window->across.last - x, SUM_BLOCK);
            pool_taps_f32(shape, totals, input, window, y, (Taps){x, x + count}, channels);
            long_sum_step(&sum, totals, count);
        }
    long_sum_end(&sum, totals);
}

INLINE void pool_channels_f32(const PoolF32 *shape, const float *input, float *output,
                              const PoolWindow *window, int channel, int channels)
{
    int vectors = ceiling(channels, LANES);
    VecF32 totals[POOL_VECTORS];
    UNROLLED (v, vectors)
        totals[v] = f32_splat(shape->kind == POOLING_MAXIMUM ? -INFINITY : 0);
    if (shape->kind != POOLING_MAXIMUM && shape->image.y.taps > SHORT_SUM / shape->image.x.taps)
        pool_long_sum_f32(shape, totals, input + channel, window, channels);
    else
        for (int y = window->down.first; y < window->down.last; y++)
            pool_taps_f32(shape, totals, input + channel, window, y, window->across, channels);
    float count = shape->kind == POOLING_AVERAGE ? (float)most(pool_count(window), 1) : 1;
    UNROLLED (v, vectors)
        finish_f32(&shape->finish, totals[v] / count, NULL, output,
                   (size_t)window->row * shape->image.x.out + window->x, channel + v * LANES,
                   channels - v * LANES);
}

INLINE void pool_f32(const PoolF32 *shape, const float *input, float *output, int first, int last)
{
    int channels = shape->image.channels, whole = channels - channels % POOL_WIDTH;
    for (int row = first; row < last; row++)
        for (int x = 0; x < shape->image.x.out; x++) {
            PoolWindow window = pool_window(&shape->image, row, x);
            for (int channel = 0; channel < whole; channel += POOL_WIDTH)
                pool_channels_f32(shape, input, output, &window, channel, POOL_WIDTH);
            if (whole < channels)
                pool_channels_f32(shape, input, output, &window, whole, channels - whole);
        }
}
