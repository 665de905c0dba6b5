/* Twins are constants that hold the same values, perhaps transposed: an embedding's table and the
 * matrix that turns the last layer back into words, or a filter that two layers apply. They are
 * found before any is packed or stored, so that one copy can serve them all. */
#ifndef INGOT_PLAN_TWINS_H
#define INGOT_PLAN_TWINS_H

#include "graph/uses.h"

typedef LIST(const Node *) Readers;

/* What twins have in common. */
typedef struct {
    LIST(const Node *) constants;
    /* The products that have one as their weights, by the axis of the first twin that holds their
     * filters. A gather can read either packing, and so is in both. */
    Readers readers[2];
} Twins;

typedef struct {
    Twins *twins;       /* NULL unless it is a constant with two or more long axes */
    bool is_transposed; /* against the first of the twins */
} Twin;

/* By node id. */
const Twin *twins_find(const Graph *graph, const Uses *uses);

/* The nodes that one packing of a product's weights can serve, with the product itself. */
Readers twins_sharers(const Twin *twins, const Node *product);

/* The first axis from `axis` on that is longer than 1, or else the rank. */
int next_long_axis(Type type, int axis);

#endif
