/* The one loop that takes calibration's time. Each sum runs in order, on every processor. */
#ifndef INGOT_PASS_SHRINK_MULTIPLY_H
#define INGOT_PASS_SHRINK_MULTIPLY_H

#include "pass/shrink/strip.h"

/* Element (row, k) is first[row * row_step + k * step]. */
typedef struct {
    const float *first;
    int64_t rows, depth;
    int64_t row_step, step;
} Matrix;

/* Sets sums[row] to the sum over k of x(row, k) * strip[k]. */
void multiply_strip(Matrix x, const Lanes *strip, Lanes *sums);

#endif
