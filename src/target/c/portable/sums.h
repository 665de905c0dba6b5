/* What the float products share: the sizes of their batches and strips, and so of their scratch. */
#ifndef INGOT_TARGET_C_PORTABLE_SUMS_H
#define INGOT_TARGET_C_PORTABLE_SUMS_H

#include "shapes/portable/product_f32.h"
#include "target/c/kernels/finish.h"

typedef struct {
    int64_t pixels; /* the most that could share a strip */
    int64_t depth;  /* the terms of each sum */
    bool makes_strips;
} SumsWork;

/* With fewer, most of a panel would be padding. */
enum { LEAST_PANEL_FILTERS = 3 };

/* Has threads share the filters where they may have too few rows. */
void match_filter_parts(Match *match, Size rows);

/* Sets `shape` and passes the scratch, which is the last argument. The match has a Finish. */
void layer_portable_sums(LayerBuilder *layer, const SumsShape *shape, const Match *match,
                         SumsWork work);

#endif
