/* Who reads each live node. */
#ifndef INGOT_GRAPH_USES_H
#define INGOT_GRAPH_USES_H

#include "graph/graph.h"

typedef struct {
    int count;        /* as an input of a live node, as an output, or as a state's next value */
    const Node *user; /* one of the nodes among those */
} Uses;

/* By node id. */
const Uses *graph_find_uses(const Graph *g);

/* The node that reads `node`, if nothing else does; otherwise NULL. */
const Node *only_user(const Uses *uses, const Node *node);

#endif
