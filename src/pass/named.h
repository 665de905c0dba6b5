/* Finds the layers that a user names, as in --keep-float. */
#ifndef INGOT_PASS_NAMED_H
#define INGOT_PASS_NAMED_H

#include "graph/graph.h"

/* Whether the node stands for a layer of that name, or for a source operator of that type. */
bool node_is_named(const Node *node, const char *name);
_Noreturn void refuse_kept_name(Context *cx, const char *name);

#endif
