/* Checks the invariants that every pass relies on. A violation is our bug, not the user's. */
#ifndef INGOT_GRAPH_VERIFY_H
#define INGOT_GRAPH_VERIFY_H

#include "graph/graph.h"

/* Fails with STATUS_FAILED, naming `pass`, if the graph is malformed. */
void graph_verify(const Graph *g, const char *pass);

#endif
