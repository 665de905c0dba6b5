/* Float convolution with one filter for each channel. Weights are [panel][tap][channel]. */
#pragma once

#include "kernels/finish_f32.h"
#include "kernels/image.h"
#include "kernels/strip.h"
#include "shapes/depthwise_f32.h"
#include "simd/products.h"

/* Asks for what the next output row will read for the first time. Strips cross memory in strides
 * that hardware prefetchers do not follow. */
INLINE void prefetch_below(const ImageShape *image, const float *line, int x, int length)
{
    uintptr_t pixel = image->channels * sizeof(float);
    uintptr_t below =
        (uintptr_t)line +
        ((uintptr_t)image->x.in * image->y.stride + (uintptr_t)x * image->x.stride) * pixel;
    UNROLLED (i, least(length * image->x.stride, 32))
        prefetch_at(below + i * pixel);
}

/* Their inputs stay in registers from one tap to the next, so a wide window leaves room for fewer.
 */
INLINE int sums_at_once(const AxisShape *x)
{
    return most(STRIP_SUMS_AT_ONCE / (x->stride * ceiling(span_of(x, 1), 3)), 1);
}

INLINE int reads_input(const ImageShape *image, Strip strip, int i, ptrdiff_t x)
{
    return i < strip.length && (!strip.near_edge || is_inside(&image->x, (int)x));
}

INLINE const float *row_of_taps(const DepthwiseF32 *shape, const float *weights, Strip strip,
                                int tap_y)
{
    size_t across = (size_t)shape->image.x.taps;
    return weights + panel_item(shape->panel, shape->image.y.taps * across, (size_t)strip.channel,
                                tap_y * across);
}

/* Adds one tap to `count` sums from `first`. */
INLINE void depthwise_tap_f32(const ImageShape *image, Strip strip, const float *line,
                              const float *weights, int tap, VecF32 *sums, int first, int count)
{
    ptrdiff_t x[STRIP_SUMS_AT_ONCE];
    VecF32 inputs[STRIP_SUMS_AT_ONCE];
    UNROLLED (i, count) {
        x[i] = (ptrdiff_t)strip.x * image->x.stride + source_of(&image->x, first + i, tap);
        inputs[i] = reads_input(image, strip, first + i, x[i])
                        ? f32_load(line + x[i] * image->channels, strip.channels)
                        : f32_splat(0);
    }
    UNROLLED (i, count)
        if (reads_input(image, strip, first + i, x[i]))
            sums[first + i] = f32_accumulate(inputs[i], f32_load(weights, LANES), sums[first + i]);
}

INLINE void depthwise_strip_f32(const DepthwiseF32 *shape, const float *input, const float *weights,
                                const float *bias, const float *residual, float *output, int row,
                                Strip strip)
{
    const ImageShape *image = &shape->image;
    VecF32 sums[MAX_STRIP];
    UNROLLED (i, shape->strips.length)
        sums[i] = f32_load(bias + strip.channel, LANES);
    ROLLED
    for (int tap_y = 0; tap_y < image->y.taps; tap_y++) {
        int y = source_of(&image->y, row % image->y.out, tap_y);
        if (!is_inside(&image->y, y))
            continue;
        const float *line = input + image_start(image, row) + y * row_size(image) + strip.channel;
        if (shape->prefetches && tap_y + image->y.stride >= image->y.taps)
            prefetch_below(image, line, strip.x, shape->strips.length);
        const float *taps = row_of_taps(shape, weights, strip, tap_y);
        const int group = sums_at_once(&image->x);
        UNROLLED (part, ceiling(shape->strips.length, group))
            UNROLLED (tap, image->x.taps)
                depthwise_tap_f32(image, strip, line,
                                  taps + (size_t)tap * panel_channels(shape->panel), tap, sums,
                                  part * group, least(group, shape->strips.length - part * group));
    }
    size_t pixel = (size_t)row * image->x.out + strip.x;
    UNROLLED (i, shape->strips.length)
        if (i < strip.length)
            finish_ungated_f32(&shape->finish, sums[i], residual, output, pixel + i, strip.channel,
                               strip.channels);
    finish_gates_f32(&shape->finish, output, pixel, strip.length, strip.channel, strip.channels);
}

INLINE void depthwise_f32(const DepthwiseF32 *shape, const float *input, const float *weights,
                          const float *bias, const float *residual, float *output, int first,
                          int last)
{
    int channels = shape->image.channels, whole = channels - channels % LANES;
    for (int row = first; row < last; row++)
        UNROLLED (part, STRIP_PARTS)
            for (int x = strips_begin(&shape->strips, part); x < shape->strips.ends[part];
                 x += shape->strips.length) {
                for (int channel = 0; channel < whole; channel += LANES)
                    depthwise_strip_f32(shape, input, weights, bias, residual, output, row,
                                        strip_at(&shape->strips, part, x, channel, LANES));
                if (whole < channels)
                    depthwise_strip_f32(shape, input, weights, bias, residual, output, row,
                                        strip_at(&shape->strips, part, x, whole, channels - whole));
            }
}
