/* A pass is a list of rules. It rebuilds the live nodes in a new graph, where the rules see every
 * node as it is added, their own results included. Dead code and common subexpressions go on the
 * way. */
#ifndef INGOT_GRAPH_REWRITE_H
#define INGOT_GRAPH_REWRITE_H

#include "graph/graph.h"

/* The last rule is NULL. The rules find `data` in g->rule_data. */
Graph *graph_rewrite(const Graph *graph, Rule *const *rules, const void *data);

/* Returns a node of `g` to stand for `node` of the old graph, or NULL to have it copied. `copies`
 * stand for the earlier nodes, by their old ids. */
typedef Node *Replacement(Graph *g, const Node *node, Node *const *copies, void *data);

/* For a change to particular nodes. */
Graph *graph_replace(const Graph *graph, Replacement *replace, void *data);

/* Gives `g` the inputs, outputs, labels and states of `graph`. `copies` go by the old ids; a label
 * whose node has none is dropped. */
void graph_copy_edges(Graph *g, const Graph *graph, Node *const *copies);

/* Sorts the nodes by their turns, which go by id and are less than the number of nodes. None may
 * have an earlier turn than its inputs. */
Graph *graph_reorder(const Graph *graph, const int *turns);

#endif
