/* depthwise_i8, for rows that vary in width. */
#pragma once

#include "kernels/any_width.h"
#include "kernels/depthwise_i8.h"

/* As depthwise_lines_i8. The row counts from the top of its image. */
INLINE void whole_lines_i8(const AnyWidthI8 *shape, const DepthwiseRow *row, Strip strip,
                           VecI32 *sums, int term, int tap_y, int depth)
{
    const ImageShape *image = &shape->depthwise.image;
    const uint8_t *lines[DOT_DEPTH], *blank[DOT_DEPTH];
    UNROLLED (i, depth) {
        int y = source_of(&image->y, row->row, tap_y + i);
        lines[i] = (is_inside(&image->y, y) ? row->input + y * row_size(image) : row->padding) +
                   strip.channel;
        blank[i] = row->padding;
    }
    int is_signed = shape->depthwise.is_signed, left = source_of(&image->x, strip.x, 0);
    size_t at = (size_t)left * image->channels;
    OPAQUE(at);
    UNROLLED (i, strip.length)
        UNROLLED (tap, image->x.taps) {
            int column = i * image->x.stride + tap * image->x.dilation;
            VecI32 words = strip_meets(&shape->margins, &image->x, strip.length, left, column)
                               ? dot_interleave(lines, depth, at + (size_t)column * image->channels,
                                                strip.channels, is_signed)
                               : dot_interleave(blank, depth, 0, strip.channels, is_signed);
            sums[i] = dot(sums[i], words,
                          column_weights(&shape->depthwise, row, strip, term, tap_y, tap));
        }
}

INLINE void whole_strip_i8(const AnyWidthI8 *shape, const DepthwiseRow *row, Strip strip)
{
    const DepthwiseI8 *depthwise = &shape->depthwise;
    int taps = depthwise->image.y.taps, whole = taps - taps % DOT_DEPTH;
    VecI32 sums[MAX_STRIP];
    UNROLLED (i, strip.length)
        sums[i] = i32_load(row->bias + strip.channel);
    ROLLED
    for (int term = 0; term < depthwise->terms; term++) {
        ROLLED
        for (int tap_y = 0; tap_y < whole; tap_y += DOT_DEPTH)
            whole_lines_i8(shape, row, strip, sums, term, tap_y, DOT_DEPTH);
        if (whole < taps)
            whole_lines_i8(shape, row, strip, sums, term, whole, taps - whole);
    }
    size_t pixel = (size_t)row->row * depthwise->image.x.out + strip.x;
    requantize_sums(&depthwise->requantize,
                    (Sums){sums, strip.length, strip.length, 1, strip.channels}, row->scales,
                    (size_t)strip.channel, row->output,
                    pixel * depthwise->requantize.stride + strip.channel);
}

/* `length` is a constant, so that the strip stays in registers. */
INLINE void whole_strips_i8(const AnyWidthI8 *shape, const DepthwiseRow *row, int x, int length)
{
    int channels = shape->depthwise.image.channels, whole = channels - channels % LANES;
    for (int channel = 0; channel < whole; channel += LANES)
        whole_strip_i8(shape, row, (Strip){x, length, 1, channel, LANES});
    if (whole < channels)
        whole_strip_i8(shape, row, (Strip){x, length, 1, whole, channels - whole});
}

INLINE void any_width_i8(const AnyWidthI8 *shape, const void *input, const int8_t *weights,
                         const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                         int first, int last)
{
    const ImageShape *image = &shape->depthwise.image;
    size_t pixel_bytes = shape->depthwise.requantize.stride *
                         (shape->depthwise.requantize.rescale == RESCALE_NOT ? sizeof(int32_t) : 1);
    /* The padding beside a row is read from here too, even if the row is empty. */
    memset(scratch, shape->depthwise.zero, (size_t)most(image->x.in, 1) * image->channels);
    for (int y = first; y < last; y++) {
        size_t pixel = (size_t)(y - y % image->y.out) * image->x.out;
        DepthwiseRow row = {(const uint8_t *)input + image_start(image, y),
                            (const uint8_t *)scratch,
                            weights,
                            bias,
                            scales,
                            (uint8_t *)output + pixel * pixel_bytes,
                            y % image->y.out};
        for (int x = 0, length; x < image->x.out; x += length) {
            length = strip_length(image->x.out - x);
            if (length == 8)
                whole_strips_i8(shape, &row, x, 8);
            else if (length == 7)
                whole_strips_i8(shape, &row, x, 7);
            else if (length == 4)
                whole_strips_i8(shape, &row, x, 4);
            else if (length == 2)
                whole_strips_i8(shape, &row, x, 2);
            else
                whole_strips_i8(shape, &row, x, 1);
        }
    }
}
