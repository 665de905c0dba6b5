/* One channel at a time: for any processor, and for layers with too few channels for a block. */
#pragma once

#include "portable/depthwise.h"

INLINE int list_single_taps(const WindowCall *call, Tap *taps, int left, Columns inside)
{
    return list_taps_inside(call, taps, left, inside, 1);
}

#define SUM_TAPS(name, Byte)                                                                 \
    SHARED int32_t name(const Stretch *stretch, int offset, const int8_t *weights, int zero) \
    {                                                                                        \
        int32_t sum = 0;                                                                     \
        for (const Tap *tap = stretch->taps, *end = tap + stretch->count; tap != end; tap++) \
            sum += ((Byte)tap->input[offset] - zero) * weights[tap->detail];                 \
        return sum;                                                                          \
    }

SUM_TAPS(sum_signed_taps, int8_t)
SUM_TAPS(sum_unsigned_taps, uint8_t)

SHARED void multiply_singly(const WindowCall *call, const Stretch *stretch, void *context)
{
    enum { GROUP = 16 };
    (void)context;
    const WindowShape *shape = call->shape;
    int32_t sums[GROUP];
    for (int pixel = 0; pixel < stretch->pixels; pixel++)
        for (int first = 0; first < shape->filters; first += GROUP) {
            int count = least(GROUP, shape->filters - first),
                offset = pixel * stretch->step + first;
            const int8_t *weights = call->weights + first * shape->depth;
            for (int i = 0; i < count; i++, weights += shape->depth) {
                int32_t sum = shape->flip
                                  ? sum_unsigned_taps(stretch, offset + i, weights, shape->zero)
                                  : sum_signed_taps(stretch, offset + i, weights, shape->zero);
                sums[i] = (int32_t)((uint32_t)call->bias[first + i] + (uint32_t)sum);
            }
            narrow_sums(&shape->to, sums, call->scales ? call->scales + 2 * first : NULL,
                        stretch->output + pixel * shape->to.stride, first, count);
        }
}

SHARED void depthwise_portable(const WindowShape *shape, const void *input, const void *weights,
                               const int32_t *bias, const int32_t *scales, void *output,
                               void *scratch, int first, int last)
{
    WindowCall call = window_call(shape, input, weights, bias, scales, output, scratch);
    for_each_stretch(&call, first, last, list_single_taps, multiply_singly, NULL);
}
