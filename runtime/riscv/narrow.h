/* From a block of sums to results. The sums are laid out as [pixel][BLOCK_LANES]. */
#pragma once

#include "portable/narrow.h"
#include "shapes/riscv/blocks.h"

/* TensorFlow Lite's rounding, for any scale. Each kind of core has its own. */
INLINE void round_block(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                        int8_t *output, int pixels, int count);

/* ONNX's, for one pixel. */
SHARED void round_as_floats(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                            int8_t *output, int count);

/* Writes `count` channels of each pixel, from `first` on. Their scales start at `lane`. */
INLINE void narrow_block(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                         int lane, int8_t *output, int pixels, int first, int count)
{
    if (to->rounding == ROUND_TWICE) {
        round_block(to, sums, scales + 2 * lane, output + first, pixels, count);
        return;
    }
    for (; pixels > 0; pixels--, sums += BLOCK_LANES, output += to->stride)
        if (to->rounding == ROUND_FLOAT)
            round_as_floats(to, sums, scales + 2 * lane, output + first, count);
        else
            narrow_sums(to, sums, scales ? scales + 2 * lane : NULL, output, first, count);
}
