/* 8-bit convolutions and matrix products on RISC-V. Four pixels share each weight that is loaded,
 * and those that are left over go one by one. Weights are packed as [panel][depth][filter]. */
#pragma once

#include "portable/convolution.h"
#include "riscv/narrow.h"

/* These sum `count` filters, of a block at most, over windows that lie `depth` bytes apart. */
SHARED void multiply_tile(const int8_t *windows, int depth, const int8_t *weights,
                          const int32_t *bias, int32_t *sums, int count);
SHARED void multiply_pixel(const int8_t *window, int depth, const int8_t *weights,
                           const int32_t *bias, int32_t *sums, int count);

/* The windows of the next pixels: where they lie, or else in scratch. */
INLINE const int8_t *next_windows(const WindowCall *call, Span *span, int pixels)
{
    const WindowShape *shape = call->shape;
    int depth = shape->depth;
    if (span->input && shape->image.channels == depth) {
        span->input += pixels * depth;
        return span->input - pixels * depth;
    }
    int8_t *staged = (int8_t *)after_lines(call);
    for (int8_t *patch = staged; pixels > 0; pixels--, patch += depth)
        if (span->input)
            copy_pixel(call, span, patch);
        else if (shape->flip || shape->terms > 1)
            gather_any(call, span, patch);
        else
            gather_bytes(call, span, patch);
    return staged;
}

INLINE void convolve_pixels(const WindowCall *call, Span *span, int pixels)
{
    const WindowShape *shape = call->shape;
    const int8_t *windows = next_windows(call, span, pixels), *weights = call->weights;
    int32_t sums[TILE_PIXELS * BLOCK_LANES];
    int depth = shape->depth, filters = shape->filters;
    for (int first = 0; first < filters; first += BLOCK_LANES, weights += BLOCK_LANES * depth) {
        int count = least(BLOCK_LANES, filters - first);
        if (pixels == TILE_PIXELS)
            multiply_tile(windows, depth, weights, call->bias + first, sums, count);
        else
            multiply_pixel(windows, depth, weights, call->bias + first, sums, count);
        narrow_block(&shape->to, sums, call->scales, first, span->output, pixels, first, count);
    }
    span->output += pixels * shape->to.stride;
    span->pixels -= pixels;
}

SHARED void convolution_riscv(const WindowShape *shape, const void *input, const void *weights,
                              const int32_t *bias, const int32_t *scales, void *output,
                              void *scratch, int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    while (first < last) {
        Span span = span_from(&call, &first, last, shape->method.is_pointwise);
        while (span.pixels > 0)
            convolve_pixels(&call, &span, span.pixels >= TILE_PIXELS ? TILE_PIXELS : 1);
    }
}
