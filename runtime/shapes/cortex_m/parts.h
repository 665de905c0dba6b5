/* The shape of a convolution that runs as several ordinary ones. */
#pragma once

#include <stdint.h>

#include "shapes/cortex_m/window.h"

typedef void Convolve(const WindowShape *shape, const void *input, const void *weights,
                      const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                      int first, int last);

/* The outputs of a transposed convolution that meet the input with the same taps. */
typedef struct {
    int32_t y_taps, y_pad, x_taps, x_pad, x_out;
    int32_t depth, weight_bytes; /* of each of its groups */
} Phase;

/* The tables hold one part after another, as [phase][group]. */
typedef struct {
    WindowShape window; /* as one group sees it */
    Convolve *convolve;
    int groups;
    int weight_bytes, bias_words, scale_words, result_bytes; /* of a part */
} PartsShape;
