/* Builds one layer of the plan, and appends it to the steps. */
#ifndef INGOT_PLAN_LAYER_LAYER_H
#define INGOT_PLAN_LAYER_LAYER_H

#include "plan/planner.h"

struct LayerBuilder {
    Planner *planner;
    Layer *layer;
    KernelCall *call;
    Location result;
    const RowUse *result_rows;
    ShapeBytes shape;
    LIST(ShapeField) parts; /* of the shape, each named by its whole path */
    bool may_reuse_spare;
    LayerBuilder *first; /* for a later variant: the builder that holds the numbers. Else NULL. */
    Table numbers;       /* their variables, by key */
    const void *source;  /* the data of the anchor's constant weights, or NULL */
};

/* The layer whose result is `root`. */
void add_layer(Planner *planner, const Node *root);

/* Copies `node` to `to`. With a counter, `to` has one more axis in front, which that indexes. */
void add_copy(Planner *planner, const Node *node, Location to, const Node *counter);

/* Fills in the data of the match's packing. Its product is in `graph`, which is another entry's. */
void pack_for_other_entry(const Graph *graph, const Match *match);

/* Returns the argument's position. */
int layer_argument(LayerBuilder *layer, const char *name, Type type, Location location, Use use);

#endif
