/* 8-bit pools, and reductions seen as pools. Padding takes no part. */
#pragma once

#include "portable/window.h"
#include "shapes/cortex_m/pool.h"

/* The part of one window that lies inside the image. */
typedef struct {
    int offset, step, count; /* along each line */
} Reach;

INLINE Reach reach_of(const ImageShape *image, int x)
{
    Columns inside = columns_inside(&image->x, x);
    return (Reach){source_of(&image->x, x, inside.first) * image->channels,
                   image->x.dilation * image->channels, inside.end - inside.first};
}

SHARED void raise_unsigned(uint8_t *to, const uint8_t *from, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = (uint8_t)most(to[i], from[i]);
}

INLINE void maximum_of_window(const WindowCall *call, Reach reach, int8_t *pixel)
{
    const WindowShape *shape = call->shape;
    int channels = shape->image.channels, is_first = 1;
    for (int y = 0; y < shape->image.y.taps; y++)
        for (int x = 0; call->lines[y] && x < reach.count; x++, is_first = 0) {
            const int8_t *from = call->lines[y] + reach.offset + x * reach.step;
            if (is_first)
                copy_bytes(pixel, from, channels);
            else if (shape->flip)
                raise_unsigned((uint8_t *)pixel, (const uint8_t *)from, channels);
            else
                raise_bytes(pixel, from, channels);
        }
    if (is_first)
        fill_bytes(pixel, INT8_MIN - shape->flip, channels);
    if (shape->to.high - shape->to.low == UINT8_MAX)
        return;
    if (!shape->flip)
        clamp_pixels(&shape->to, pixel, 1, channels);
    for (int i = 0; shape->flip && i < channels; i++)
        pixel[i] = (int8_t)least(most((uint8_t)pixel[i], shape->to.low), shape->to.high);
}

SHARED void pool_maximum(const WindowShape *shape, const void *input, void *output, void *scratch,
                         int first, int last)
{
    WindowCall call = window_call(shape, input, NULL, NULL, NULL, output, scratch);
    for (int row = first; row < last; row++) {
        enter_row(&call, row);
        int8_t *pixel = output_row(&call, row);
        for (int x = 0; x < shape->image.x.out; x++, pixel += shape->to.stride)
            maximum_of_window(&call, reach_of(&shape->image, x), pixel);
    }
}

/* Returns the number of taps. */
INLINE int sum_window(const WindowCall *call, Reach reach, int first, int channels, int32_t *sums)
{
    int flip = call->shape->flip, taps = 0;
    for (int y = 0; y < call->shape->image.y.taps && reach.count > 0; y++) {
        if (!call->lines[y])
            continue;
        const int8_t *from = call->lines[y] + reach.offset + first;
        taps += reach.count;
        if (channels == SUMMED_CHANNELS && !flip) {
            int32_t four[SUMMED_CHANNELS] = {sums[0], sums[1], sums[2], sums[3]};
            add_up_four(four, from, reach.step, reach.count);
            UNROLLED (i, SUMMED_CHANNELS)
                sums[i] = four[i];
            continue;
        }
        for (int x = 0; x < reach.count; x++, from += reach.step)
            for (int i = 0; i < channels; i++)
                sums[i] += (from[i] ^ flip) - flip;
    }
    return taps;
}

INLINE void store_averages(const ResultShape *to, const int32_t *sums, int taps, int8_t *result,
                           int channels)
{
    int half = taps / 2, divisor = most(taps, 1), low = to->low, high = to->high;
    for (int i = 0; i < channels; i++) {
        int average = (sums[i] + (sums[i] < 0 ? -half : half)) / divisor;
        result[i] = (int8_t)least(most(average, low), high);
    }
}

/* With a bias the sums are narrowed, and without one averaged. All channels share one bias and
 * scale.
 */
SHARED void pool_sum(const WindowShape *shape, const void *input, const int32_t *bias,
                     const int32_t *scales, void *output, void *scratch, int first, int last)
{
    WindowCall call = window_call(shape, input, NULL, bias, scales, output, scratch);
    for (int row = first; row < last; row++) {
        enter_row(&call, row);
        int8_t *pixel = output_row(&call, row);
        for (int x = 0; x < shape->image.x.out; x++, pixel += shape->to.stride) {
            Reach reach = reach_of(&shape->image, x);
            for (int from = 0; from < shape->image.channels; from += SUMMED_CHANNELS) {
                int channels = least(SUMMED_CHANNELS, shape->image.channels - from);
                int32_t start = bias ? *bias : 0, sums[] = {start, start, start, start};
                int taps = sum_window(&call, reach, from, channels, sums);
                if (bias)
                    narrow_sums(&shape->to, sums, scales, pixel, from, channels);
                else
                    store_averages(&shape->to, sums, taps, pixel + from, channels);
            }
        }
    }
}
