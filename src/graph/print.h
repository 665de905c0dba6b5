/* The graph for people to read. Both forms show live nodes only, numbered from 0. */
#ifndef INGOT_GRAPH_PRINT_H
#define INGOT_GRAPH_PRINT_H

#include "graph/graph.h"

const char *graph_text(const Graph *g);
const char *graph_dot(const Graph *g);

/* For operators' `describe`: " name=[1,2]", without the space at the start of the text. */
void describe_integers(Text *text, const char *name, const int64_t *values, int count);

#endif
