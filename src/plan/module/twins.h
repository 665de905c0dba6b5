/* Twins are constants that hold the same values, perhaps transposed: an embedding's table and the
 * matrix that turns the last layer back into words, or a filter that two layers apply. They are
 * found before any is packed or stored, so that one copy can serve them all. */
#ifndef INGOT_PLAN_MODULE_TWINS_H
#define INGOT_PLAN_MODULE_TWINS_H

#include "graph/uses.h"

/* A product or a gather that reads one of the twins, in any of the model's entries. */
typedef struct {
    const Node *node;
    bool is_transposed; /* its constant, against the first of the twins */
    const Graph *graph;
    const Uses *uses; /* of that graph */
} Sharer;

typedef LIST(Sharer) Sharers;
typedef LIST(const Graph *) Graphs;

/* What twins have in common. */
typedef struct {
    const Node *first;
    LIST(const Node *) constants; /* those in the graph that is being planned */
    /* The products that have one as their weights, by the axis of the first twin that holds their
     * filters. A gather can read either packing, and so is in both. */
    Sharers readers[2];
} Twins;

typedef struct {
    Twins *twins;       /* NULL unless it is a constant with two or more long axes */
    bool is_transposed; /* against the first of the twins */
} Twin;

/* By node id. `others` are the graphs of the model's other entries. */
const Twin *twins_find(const Graph *graph, const Uses *uses, Graphs others);

/* The nodes that one packing of a product's weights can serve, with the product itself. */
Sharers twins_sharers(const Twin *twins, const Node *product);

/* The first axis from `axis` on that is longer than 1, or else the rank. */
int next_long_axis(Type type, int axis);

#endif
