/* 8-bit convolutions and matrix products, on any processor. Weights are unsigned, and packed as
 * [filter][depth]. */
#pragma once

#include "portable/convolution.h"
#include "portable/pairs.h"

/* The next window as bytes, up to the depth: where it lies, or else in `patch`. */
SHARED const int8_t *next_window(const WindowCall *call, Span *span, int8_t *patch)
{
    int depth = call->shape->depth;
    if (!span->input) {
        gather_any(call, span, patch);
    } else if (call->shape->image.channels < depth) {
        copy_pixel(call, span, patch);
    } else {
        span->input += depth;
        return span->input - depth;
    }
    return patch;
}

/* Returns what the multiplication takes: staged pairs, or one pixel's bytes. */
INLINE const void *stage_pixels(const WindowCall *call, Span *span, int pixels, uint32_t *totals)
{
    int depth = call->shape->depth;
    if (pixels == 1) {
        const int8_t *window = next_window(call, span, (int8_t *)after_lines(call));
        totals[0] = totals[1] = 0;
        for (int i = 0; i < depth; i++)
            totals[0] += (uint32_t)(window[i] + 128);
        return window;
    }
    uint32_t *staged = (uint32_t *)after_lines(call);
    int8_t *patches = (int8_t *)(staged + depth);
    const int8_t *first = next_window(call, span, patches);
    pair_up(staged, first, next_window(call, span, patches + depth), depth, totals);
    return staged;
}

SHARED void convolve_pixels(const WindowCall *call, Span *span, int pixels)
{
    const WindowShape *shape = call->shape;
    uint32_t totals[2], sums[2 * GROUP_FILTERS];
    const void *staged = stage_pixels(call, span, pixels, totals);
    const uint8_t *weights = (const uint8_t *)call->weights;
    const int32_t *bias = call->bias;
    int depth = shape->depth;
    for (int first = 0; first < shape->filters; first += GROUP_FILTERS) {
        for (uint32_t *sum = sums, *end = sum + least(GROUP_FILTERS, shape->filters - first);
             sum != end; sum++, bias++, weights += depth) {
            sum[0] = (uint32_t)*bias - 128 * totals[0];
            sum[GROUP_FILTERS] = (uint32_t)*bias - 128 * totals[1];
            if (pixels == 2)
                multiply_pair((const uint32_t *)staged, weights, depth, sum);
            else
                sum[0] += multiply_alone((const uint8_t *)staged, weights, depth);
        }
        narrow_tile(call, (const int32_t *)sums, span->output, pixels, first, GROUP_FILTERS);
    }
    span->output += pixels * shape->to.stride;
}

SHARED void convolution_portable(const WindowShape *shape, const void *input, const void *weights,
                                 const int32_t *bias, const int32_t *scales, void *output,
                                 void *scratch, int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    while (first < last) {
        Span span = span_from(&call, &first, last, shape->method.is_pointwise);
        for (; span.pixels > 0; span.pixels -= 2)
            convolve_pixels(&call, &span, least(span.pixels, 2));
    }
}
