/* What samples tell about rounding a layer's weights.
 *
 * If a filter changes by e, its results change by e M e' in the sum of squares, where M holds the
 * sums of products of the layer's inputs: their moments. Inputs are correlated, so one weight's
 * error can be largely made up for by others that are not rounded yet. With M = L D L', and
 * positions rounded from last to first, L tells how to pass each error on, and D what is left of
 * it. This is the method of GPTQ (Frantar and others, 2022), in the form of QuIP's LDLQ (Chee and
 * others, 2023), which needs no inverse. */
#ifndef INGOT_PASS_SHRINK_GUIDE_H
#define INGOT_PASS_SHRINK_GUIDE_H

#include "pass/shrink/multiply.h"

typedef struct {
    int64_t depth, rows; /* how many inputs were added */
    float *sums;         /* [depth][depth], up to the diagonal */
} Moments;

/* `inputs` are dense. */
void moments_add(Context *scratch, Moments *moments, Matrix inputs);

typedef struct {
    const int32_t *order;    /* the positions in a filter, the one that matters most last */
    const float *passing;    /* [k][j], by that order: the share of j's error that k < j takes */
    const float *importance; /* by position */
} Guide;

/* Fills in the parts of a guide, with `passing` in the place of the moments' sums. Returns false if
 * those tell nothing. */
bool guide_make(Context *scratch, Moments *moments, int32_t *order, float *importance);

#endif
