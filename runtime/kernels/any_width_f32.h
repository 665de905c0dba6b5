/* depthwise_f32, for rows that vary in width. */
#pragma once

#include "kernels/any_width.h"
#include "kernels/depthwise_f32.h"
#include "kernels/pool.h"

typedef struct {
    const float *input; /* its image */
    const float *weights, *bias, *residual;
    float *output;
    size_t first_pixel;
    int y;
    Taps down;
} RowF32;

/* Unlike depthwise_strip_f32, this multiplies padding too. gcc would keep sums in memory if they
 * were changed under tests that it cannot fold. */
INLINE void whole_strip_f32(const AnyWidthF32 *shape, const RowF32 *row, Strip strip)
{
    static const float padding[LANES] = {0};
    const ImageShape *image = &shape->depthwise.image;
    int left = source_of(&image->x, strip.x, 0);
    VecF32 sums[MAX_STRIP];
    UNROLLED (i, strip.length)
        sums[i] = f32_load(row->bias + strip.channel, LANES);
    ROLLED
    for (int tap_y = row->down.first; tap_y < row->down.last; tap_y++) {
        size_t line = source_of(&image->y, row->y, tap_y) * row_size(image) + strip.channel;
        if (shape->depthwise.prefetches && tap_y + image->y.stride >= image->y.taps)
            prefetch_below(image, row->input + line, strip.x, strip.length);
        ptrdiff_t at = (ptrdiff_t)line + (ptrdiff_t)left * image->channels;
        OPAQUE(at);
        const float *taps = row_of_taps(&shape->depthwise, row->weights, strip, tap_y);
        const size_t step = (size_t)panel_channels(shape->depthwise.panel);
        UNROLLED (i, strip.length)
            UNROLLED (tap, image->x.taps) {
                int column = i * image->x.stride + tap * image->x.dilation;
                const float *from =
                    strip_meets(&shape->margins, &image->x, strip.length, left, column)
                        ? row->input + (at + (ptrdiff_t)column * image->channels)
                        : padding;
                sums[i] = f32_accumulate(f32_load(from, strip.channels),
                                         f32_load(taps + tap * step, LANES), sums[i]);
            }
    }
    size_t pixel = row->first_pixel + strip.x;
    OPAQUE(pixel);
    UNROLLED (i, strip.length)
        finish_ungated_f32(&shape->depthwise.finish, sums[i], row->residual, row->output, pixel + i,
                           strip.channel, strip.channels);
    finish_gates_f32(&shape->depthwise.finish, row->output, pixel, strip.length, strip.channel,
                     strip.channels);
}

/* `length` is a constant, so that the strip stays in registers. */
INLINE void whole_strips_f32(const AnyWidthF32 *shape, const RowF32 *row, int x, int length)
{
    int channels = shape->depthwise.image.channels, whole = channels - channels % LANES;
    for (int channel = 0; channel < whole; channel += LANES)
        whole_strip_f32(shape, row, (Strip){x, length, 1, channel, LANES});
    if (whole < channels)
        whole_strip_f32(shape, row, (Strip){x, length, 1, whole, channels - whole});
}

INLINE void any_width_f32(const AnyWidthF32 *shape, const float *input, const float *weights,
                          const float *bias, const float *residual, float *output, int first,
                          int last)
{
    const ImageShape *image = &shape->depthwise.image;
    for (int at = first; at < last; at++) {
        int y = at % image->y.out;
        RowF32 row = {input + image_start(image, at),
                      weights,
                      bias,
                      residual,
                      output,
                      (size_t)at * image->x.out,
                      y,
                      taps_inside(&image->y, y)};
        for (int x = 0, length; x < image->x.out; x += length) {
            length = strip_length(image->x.out - x);
            if (length == 8)
                whole_strips_f32(shape, &row, x, 8);
            else if (length == 7)
                whole_strips_f32(shape, &row, x, 7);
            else if (length == 4)
                whole_strips_f32(shape, &row, x, 4);
            else if (length == 2)
                whole_strips_f32(shape, &row, x, 2);
            else
                whole_strips_f32(shape, &row, x, 1);
        }
    }
}
