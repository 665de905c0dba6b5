/* Products of int16 inputs and int8 weights, as far as all cores do them alike. They run on the
 * kernels for bytes, which see twice as many channels. The quick tiles need sums that fit 32 bits.
 * The unbounded ones add up pieces of a sum in 64 bits, and round in C. */
#pragma once

#include "portable/convolution.h"

/* So many products cannot overflow 32 bits. */
enum { PIECE_DEPTH = 256 };

/* Unbounded sums get their bias afterwards. */
static const int32_t no_bias[4] MAYBE_UNUSED = {0};

typedef struct {
    uint32_t bias_low;
    int32_t bias_high, multiplier, shift;
} ShortScale;

/* Writes one pixel's results, from channel `first` on. */
SHARED void narrow_to_shorts(const WindowCall *call, const int64_t *sums, void *pixel, int first,
                             int group)
{
    const ResultShape *to = &call->shape->to;
    const ShortScale *scale = (const ShortScale *)(const void *)call->scales + first;
    for (int i = first, end = least(first + group, call->shape->filters); i < end; i++, scale++) {
        int64_t sum = *sums++;
        if (to->rounding == ROUND_NOT) {
            ((int64_t *)pixel)[i] = sum;
            continue;
        }
        uint64_t biased = (uint64_t)sum + ((uint64_t)scale->bias_high << 32 | scale->bias_low);
        int32_t x;
        if (to->rounding == ROUND_TWICE)
            x = rescale_twice((int32_t)biased, scale->multiplier, scale->shift);
        else
            x = (int32_t)((((int64_t)(biased * (uint32_t)scale->multiplier) >> (scale->shift - 1)) +
                           1) >>
                          1);
        ((int16_t *)pixel)[i] =
            (int16_t)(least(most(x, to->low - to->zero), to->high - to->zero) + to->zero);
    }
}

INLINE void add_piece(int64_t *totals, const int32_t *sums, int count, int is_first)
{
    for (int i = 0; i < count; i++)
        totals[i] = (is_first ? 0 : totals[i]) + sums[i];
}
