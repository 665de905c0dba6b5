/* A filter bank: each result is a weighted sum of a few neighbouring elements. */
#ifndef INGOT_OP_BANDS_H
#define INGOT_OP_BANDS_H

#include "graph/graph.h"

extern const Operator op_band_sums;

/* Weights for the elements from `start` on, which all lie inside the input. */
typedef struct {
    int64_t start, width;
    const int32_t *weights;
} Band;

/* From uint32 [length] to uint64 [count]. Sums wrap. */
Node *build_band_sums(Graph *g, Node *x, const Band *bands, int64_t count);

#endif
