/* Which loop or side of a branch a node lies in. */
#ifndef INGOT_GRAPH_SCOPE_H
#define INGOT_GRAPH_SCOPE_H

#include "graph/graph.h"

/* Opens a scope inside the one that is open, and takes all but its parent and depth from `wanted`.
 */
const Scope *scope_open(Graph *g, Scope wanted);

/* NULL stands for the whole graph. */
bool scope_encloses(const Scope *outer, const Scope *inner);
/* Of two scopes of which one encloses the other. */
const Scope *scope_deeper(const Scope *a, const Scope *b);
/* Whether it is a side of a branch, or lies in one. */
bool scope_is_in_branch(const Scope *scope);
/* The innermost of it and those around it that some run may not enter, or NULL. */
const Scope *scope_skippable(const Scope *scope);

/* The innermost open scope that a new node may not leave, whatever it depends on; or NULL. */
const Scope *scope_pinning(const Graph *g, const Node *wanted);
/* Sets the scope of a node that is being added. */
void scope_place(Node *node, const Scope *pin);

#endif
