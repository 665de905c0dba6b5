/* Decides which constants need no memory of their own, because generated loops can read them from a
 * twin: from a kernel's packed weights, or from their transpose. */
#ifndef INGOT_PLAN_MODULE_SHARING_H
#define INGOT_PLAN_MODULE_SHARING_H

#include "plan/layer/fusion.h"

typedef struct {
    const Graph *graph;
    const PlanOptions *options;
    const Twin *twins;
    Match *const *matches; /* by the id of a node that they cover */
    Fused *fused;
} Sharing;

/* Leaves its decisions in `fused`. */
void share_twins(const Sharing *sharing);

#endif
