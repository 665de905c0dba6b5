/* 8-bit pooling, and sums along any axes but the last. */
#pragma once

#include "kernels/pool.h"
#include "kernels/requantize.h"
#include "shapes/pool_i8.h"

/* Ties go away from zero. The float quotient only has to come within one, so it may be as rough as
 * -ffast-math makes it. */
INLINE VecI32 average_i8(VecI32 total, int count)
{
    int divisor = most(count, 1);
    VecI32 sign = total >> 31, size = (total ^ sign) - sign + (count >> 1);
    VecI32 quotient = i32_truncate(f32_from_i32(size) * (1 / (float)divisor));
    VecI32 rest = size - quotient * divisor;
    quotient += (rest < 0) - (rest >= divisor);
    return (quotient ^ sign) - sign;
}

INLINE void pool_channels_i8(const PoolI8 *shape, const uint8_t *input, void *output,
                             const PoolWindow *window, int channel, int channels)
{
    int vectors = ceiling(channels, LANES), lowest = shape->is_signed ? INT8_MIN : 0;
    VecI32 totals[POOL_VECTORS];
    UNROLLED (v, vectors)
        totals[v] = (VecI32){0} + (shape->kind == POOLING_MAXIMUM ? lowest : 0);
    for (int y = window->down.first; y < window->down.last; y++)
        for (int x = window->across.first; x < window->across.last; x++) {
            const uint8_t *from = input + pool_source(&shape->image, window, y, x) + channel;
            UNROLLED (v, vectors) {
                VecI32 value = i32_load_bytes(from + (size_t)v * LANES,
                                              least(LANES, channels - v * LANES), shape->is_signed);
                totals[v] = shape->kind == POOLING_MAXIMUM ? i32_maximum(totals[v], value)
                                                           : totals[v] + value;
            }
        }
    UNROLLED (v, vectors)
        if (shape->kind == POOLING_AVERAGE)
            totals[v] = average_i8(totals[v], pool_count(window));
    size_t pixel = (size_t)window->row * shape->image.x.out + window->x;
    store_rows(&shape->requantize, totals, 1, 1, vectors, output,
               pixel * shape->requantize.stride + channel, channels);
}

INLINE void pool_i8(const PoolI8 *shape, const void *input, void *output, int first, int last)
{
    int rest = shape->image.channels % POOL_WIDTH, whole = shape->image.channels - rest;
    for (int row = first; row < last; row++)
        for (int x = 0; x < shape->image.x.out; x++) {
            PoolWindow window = pool_window(&shape->image, row, x);
            for (int channel = 0; channel < whole; channel += POOL_WIDTH)
                pool_channels_i8(shape, (const uint8_t *)input, output, &window, channel,
                                 POOL_WIDTH);
            if (rest)
                pool_channels_i8(shape, (const uint8_t *)input, output, &window, whole, rest);
        }
}
