/* Sends each row of a matrix through the few experts that it has chosen, and through no others. */
#ifndef INGOT_OP_ROUTING_H
#define INGOT_OP_ROUTING_H

#include "graph/graph.h"

/* What one expert makes of [rows, depth]: [rows, width], each row by itself. */
typedef Node *ExpertBuilder(void *owner, int64_t expert, Node *rows);

typedef struct {
    int64_t experts;
    Size width;
    ExpertBuilder *build;
    void *owner;
} Routing;

/* For each row, the sum of its experts' results times their shares: [rows, width]. `choices` is
 * int32 [rows, picks], and `shares` broadcasts to that. */
Node *build_routed(Graph *g, Node *rows, Node *choices, Node *shares, const Routing *routing);

#endif
