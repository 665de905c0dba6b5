/* Pools, and reductions that leave the last axis: a pool whose window is the whole image. */
#ifndef INGOT_TARGET_C_KERNELS_POOL_H
#define INGOT_TARGET_C_KERNELS_POOL_H

#include "op/pool.h"
#include "target/c/kernels/image.h"

typedef struct {
    Image image;
    PoolKind kind;
    const Node *input;
} Pooling;

/* Sizes that vary are given at their bounds. */
bool byte_pooling_of(const Node *node, Pooling *pooling);
/* With its sizes as they are in each run. */
Image pool_actual_image(Context *cx, const Node *node);
bool byte_pool_accepts(const PlanOptions *options, const Node *node);
/* Takes a clamp, and leaves a Narrowing in match->details. */
void byte_pool_match(Match *match);

#endif
