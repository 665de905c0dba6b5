/* int8 depthwise convolutions on RISC-V: a block of channels, for a few pixels at a time. */
#pragma once

#include "portable/depthwise.h"
#include "riscv/narrow.h"

/* Each kind of core defines these. The second sums a block of one pixel, whose channels start
 * `offset` bytes after each tap's input. */
INLINE int block_channels(const WindowShape *shape);
INLINE void sum_block(const Stretch *stretch, int offset, const int8_t *weights,
                      const int32_t *bias, int zero, int32_t *sums, int channels);

INLINE int list_block_taps(const WindowCall *call, Tap *taps, int left, Columns inside)
{
    return list_taps_inside(call, taps, left, inside, block_channels(call->shape));
}

SHARED void multiply_blocks(const WindowCall *call, const Stretch *stretch, void *context)
{
    (void)context;
    const WindowShape *shape = call->shape;
    const Stretch own = *stretch; /* which the stores of results cannot change */
    int32_t sums[TILE_PIXELS * BLOCK_LANES];
    int block = block_channels(shape), channels = shape->filters, zero = shape->zero;
    for (int pixel = 0; pixel < own.pixels; pixel += TILE_PIXELS) {
        int pixels = least(TILE_PIXELS, own.pixels - pixel);
        int8_t *output = own.output + pixel * shape->to.stride;
        for (int lane = 0; lane < channels; lane += block) {
            int first = least(lane, channels - block), offset = pixel * own.step + first;
            const int8_t *weights = call->weights + lane * shape->depth;
            const int32_t *bias = call->bias + lane;
            for (int i = 0; i < pixels; i++, offset += own.step)
                sum_block(&own, offset, weights, bias, zero, sums + i * BLOCK_LANES, block);
            narrow_block(&shape->to, sums, call->scales, lane, output, pixels, first, block);
        }
    }
}

SHARED void depthwise_riscv(const WindowShape *shape, const void *input, const void *weights,
                            const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                            int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    for_each_stretch(&call, first, last, list_block_taps, multiply_blocks, NULL);
}
