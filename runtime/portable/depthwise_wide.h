/* 8-bit depthwise convolutions, sixteen channels at a time, in loops that compilers vectorise. */
#pragma once

#include "portable/depthwise.h"

enum { BLOCK_CHANNELS = 16 };

INLINE int list_block_taps(const WindowCall *call, Tap *taps, int left, Columns inside)
{
    return list_taps_inside(call, taps, left, inside, BLOCK_CHANNELS);
}

/* A product fits 16 bits, where vectors are quickest: 255 * 128 is less than 2^15. */
SHARED void sum_block_taps(const WindowShape *shape, const Stretch *stretch, int offset,
                           const int8_t *weights, const int32_t *bias, int32_t *to)
{
    uint32_t sums[BLOCK_CHANNELS];
    UNROLLED (i, BLOCK_CHANNELS)
        sums[i] = (uint32_t)bias[i];
    uint8_t flip = shape->flip ? 0 : 128;
    int16_t zero = (int16_t)(shape->zero + flip);
    for (const Tap *tap = stretch->taps, *end = tap + stretch->count; tap != end; tap++) {
        const uint8_t *input = (const uint8_t *)tap->input + offset;
        const int8_t *factors = weights + tap->detail;
        int16_t products[BLOCK_CHANNELS];
        for (int i = 0; i < BLOCK_CHANNELS; i++)
            products[i] = (int16_t)((int16_t)((uint8_t)(input[i] ^ flip) - zero) * factors[i]);
        for (int i = 0; i < BLOCK_CHANNELS; i++)
            sums[i] += (uint32_t)products[i];
    }
    memcpy(to, sums, sizeof sums);
}

SHARED void multiply_blocks(const WindowCall *call, const Stretch *stretch, void *context)
{
    (void)context;
    const WindowShape *shape = call->shape;
    int32_t sums[BLOCK_CHANNELS];
    for (int pixel = 0; pixel < stretch->pixels; pixel++)
        for (int lane = 0; lane < shape->filters; lane += BLOCK_CHANNELS) {
            int first = least(lane, shape->filters - BLOCK_CHANNELS);
            sum_block_taps(shape, stretch, pixel * stretch->step + first,
                           call->weights + lane * shape->depth, call->bias + lane, sums);
            narrow_sums(&shape->to, sums, call->scales ? call->scales + 2 * lane : NULL,
                        stretch->output + pixel * shape->to.stride, first, BLOCK_CHANNELS);
        }
}

SHARED void depthwise_wide(const WindowShape *shape, const void *input, const void *weights,
                           const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                           int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    for_each_stretch(&call, first, last, list_block_taps, multiply_blocks, NULL);
}
