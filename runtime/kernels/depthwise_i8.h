/* 8-bit convolution with one filter for each channel. One dot product takes DOT_DEPTH rows of the
 * window, so weights are [term][panel][rows / WINDOW_DEPTH][column][channel][WINDOW_DEPTH]. */
#pragma once

#include "kernels/image.h"
#include "kernels/requantize.h"
#include "kernels/strip.h"
#include "shapes/depthwise_i8.h"
#include "simd/products.h"

#ifdef TILES_READ_QUADS
enum { WINDOW_DEPTH = TILE_DEPTH };
#else
enum { WINDOW_DEPTH = DOT_DEPTH };
#endif

typedef struct {
    const uint8_t *input, *padding; /* the second is one row of zero points */
    const int8_t *weights;
    const int32_t *bias, *scales;
    void *output;
    int row;
} DepthwiseRow;

/* For the rows of the window from `tap_y`, in one of its columns. */
INLINE VecI32 column_weights(const DepthwiseI8 *shape, const DepthwiseRow *row, Strip strip,
                             int term, int tap_y, int tap_x)
{
    const ImageShape *image = &shape->image;
    const int width = panel_channels(shape->panel);
    size_t across = (size_t)image->x.taps, steps = (size_t)ceiling(image->y.taps, WINDOW_DEPTH);
    size_t channel = (size_t)term * ceiling(image->channels, width) * width + strip.channel;
    size_t item = (unsigned)tap_y / WINDOW_DEPTH * across + tap_x;
    const int8_t *from =
        row->weights + panel_item(shape->panel, steps * across, channel, item) * WINDOW_DEPTH;
#ifdef TILES_READ_QUADS
    return quad_weights(from, tap_y / DOT_DEPTH % 2);
#else
    return dot_weights(from);
#endif
}

INLINE void depthwise_lines_i8(const DepthwiseI8 *shape, const DepthwiseRow *row, Strip strip,
                               VecI32 *sums, int term, int tap_y, int depth)
{
    const ImageShape *image = &shape->image;
    const uint8_t *lines[DOT_DEPTH], *blank[DOT_DEPTH];
    UNROLLED (i, depth) {
        int y = source_of(&image->y, row->row % image->y.out, tap_y + i);
        lines[i] = (is_inside(&image->y, y) ? row->input + y * row_size(image) : row->padding) +
                   strip.channel;
        blank[i] = row->padding;
    }
    UNROLLED (i, shape->strips.length)
        UNROLLED (tap, image->x.taps) {
            ptrdiff_t x = (ptrdiff_t)strip.x * image->x.stride + source_of(&image->x, i, tap);
            if (i >= strip.length)
                continue;
            VecI32 words = !strip.near_edge || is_inside(&image->x, (int)x)
                               ? dot_interleave(lines, depth, (size_t)x * image->channels,
                                                strip.channels, shape->is_signed)
                               : dot_interleave(blank, depth, 0, strip.channels, shape->is_signed);
            sums[i] = dot(sums[i], words, column_weights(shape, row, strip, term, tap_y, tap));
        }
}

INLINE void depthwise_strip_i8(const DepthwiseI8 *shape, const DepthwiseRow *row, Strip strip)
{
    int length = shape->strips.length, taps = shape->image.y.taps, whole = taps - taps % DOT_DEPTH;
    VecI32 sums[MAX_STRIP];
    UNROLLED (i, length)
        sums[i] = i32_load(row->bias + strip.channel);
    ROLLED
    for (int term = 0; term < shape->terms; term++) {
        ROLLED
        for (int tap_y = 0; tap_y < whole; tap_y += DOT_DEPTH)
            depthwise_lines_i8(shape, row, strip, sums, term, tap_y, DOT_DEPTH);
        if (whole < taps)
            depthwise_lines_i8(shape, row, strip, sums, term, whole, taps - whole);
    }

    size_t pixel = (size_t)row->row * shape->image.x.out + strip.x;
    requantize_sums(&shape->requantize, (Sums){sums, length, strip.length, 1, strip.channels},
                    row->scales, (size_t)strip.channel, row->output,
                    pixel * shape->requantize.stride + strip.channel);
}

INLINE void depthwise_i8(const DepthwiseI8 *shape, const void *input, const int8_t *weights,
                         const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                         int first, int last)
{
    const Strips *strips = &shape->strips;
    int channels = shape->image.channels, whole = channels - channels % LANES;
    memset(scratch, shape->zero, row_size(&shape->image));
    for (int y = first; y < last; y++) {
        DepthwiseRow row = {(const uint8_t *)input + image_start(&shape->image, y),
                            (const uint8_t *)scratch,
                            weights,
                            bias,
                            scales,
                            output,
                            y};
        UNROLLED (part, STRIP_PARTS)
            for (int x = strips_begin(strips, part); x < strips->ends[part]; x += strips->length) {
                for (int channel = 0; channel < whole; channel += LANES)
                    depthwise_strip_i8(shape, &row, strip_at(strips, part, x, channel, LANES));
                if (whole < channels)
                    depthwise_strip_i8(shape, &row,
                                       strip_at(strips, part, x, whole, channels - whole));
            }
    }
}
