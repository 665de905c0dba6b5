/* What the passes of an int16 Fourier transform share, on DSP and Helium cores. A complex number
 * is a word, with the real part in its lower half. Only tensors between two passes are sure to be
 * aligned to words, so the ends of a transform go by halves.
 *
 * A pass first divides by its radix, as (x * (32767 / radix) + 2^14) >> 15. Sums wrap. */
#pragma once

#include "cortex_m/common.h"
#include "shapes/cortex_m/fourier.h"

SHARED void fourier_rows(const FourierShape *shape, const int16_t *input, const int16_t *twiddles,
                         int16_t *output, int first, int last)
{
    for (ptrdiff_t row = first; row < last; row++)
        shape->pass(shape, input + 2 * row * shape->numbers, twiddles,
                    output + 2 * row * shape->results);
}

/* Unpacking makes bins k and n - k from numbers k and n - k. This is for k from 1 to n / 2. */
typedef struct {
    const int16_t *low, *high, *twiddles;
    int16_t *low_bin, *high_bin;
    int pairs;
} UnpackingJob;

/* Stores the first and last bins, which are real, and gives the job for the rest. */
INLINE UnpackingJob unpack_ends(const FourierShape *shape, const int16_t *input,
                                const int16_t *twiddles, int16_t *output)
{
    int re = (input[0] * 16383 + (1 << 14)) >> 15, im = (input[1] * 16383 + (1 << 14)) >> 15;
    ptrdiff_t end = 2 * (ptrdiff_t)shape->numbers;
    output[0] = (int16_t)(re + im);
    output[end] = (int16_t)(re - im);
    output[1] = output[end + 1] = 0;
    return (UnpackingJob){input + 2,  input + end - 2,  twiddles,
                          output + 2, output + end - 2, shape->numbers / 2};
}
