/* The planner's working state, and where each value lives. */
#ifndef INGOT_PLAN_PLANNER_H
#define INGOT_PLAN_PLANNER_H

#include "plan/layer/fusion.h"

typedef struct {
    Storage *storage;
    Layout layout;
} Location;

typedef struct {
    Context *cx;
    const Graph *graph;
    const PlanOptions *options;
    const Fused *fused;
    Plan *plan;
    Location *locations; /* by node id; filled in as they are needed */
    Table known_sizes;   /* this and the next are for plan/sizes.h */
    bool *checked;
    void *spare; /* weights that a variant packed in vain, where the next can pack its own */
    size_t spare_bytes;
} Planner;

Storage *planner_storage(Planner *planner, Space space, DType dtype, int64_t bytes);
/* Fresh row-major room in the arena. */
Location planner_allocate(Planner *planner, Type type);
/* A row-major constant whose data is still to come. */
Location planner_constant(Planner *planner, const char *role, Type type);
/* The kernel fills these weights in when its layer is built, which may be after a gather's. */
Location planner_locate_packed(Planner *planner, Packing *packing);
/* For any node that is in memory. */
Location planner_locate(Planner *planner, const Node *node);
bool planner_is_stored(const Planner *planner, const Node *node);

#endif
