/* Eight channels share the work of finding each tap. */
#pragma once

#include "riscv/depthwise.h"
#include "riscv/narrow_scalar.h"

INLINE int block_channels(const WindowShape *shape)
{
    (void)shape;
    return SCALAR_CHANNELS;
}

INLINE void sum_block(const Stretch *stretch, int offset, const int8_t *weights,
                      const int32_t *bias, int zero, int32_t *sums, int channels)
{
    (void)channels;
    uint32_t block[SCALAR_CHANNELS];
    OPAQUE(bias); /* here and below, or gcc keeps an address for each channel */
    OPAQUE(weights);
    UNROLLED (i, SCALAR_CHANNELS)
        block[i] = (uint32_t)bias[i];
    for (const Tap *tap = stretch->taps, *end = tap + stretch->count; tap != end; tap++) {
        const int8_t *input = tap->input + offset, *factors = weights + tap->detail;
        OPAQUE(input);
        OPAQUE(factors);
        UNROLLED (i, SCALAR_CHANNELS) {
            block[i] += (uint32_t)((input[i] - zero) * factors[i]);
            if (i % 2) { /* two at a time hide each other's delays, and more would spill */
                OPAQUE(block[i - 1]);
                OPAQUE(block[i]);
            }
        }
    }
    UNROLLED (i, SCALAR_CHANNELS)
        sums[i] = (int32_t)block[i];
}
