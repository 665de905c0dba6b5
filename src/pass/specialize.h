/* What the files of the `specialize` pass share. */
#ifndef INGOT_PASS_SPECIALIZE_H
#define INGOT_PASS_SPECIALIZE_H

#include "graph/uses.h"

/* Finders look at nodes of the old graph, whose readers are known, and build in the new one. */
typedef struct {
    Graph *g;
    const Uses *uses;    /* by old id */
    Node *const *copies; /* by old id */
} Finding;

/* Each returns the composite that computes the elements of `node`, in their order; or NULL. */
Node *find_attention(const Finding *finding, const Node *node);
Node *find_rms_normalize(const Finding *finding, const Node *node);

/* Takes scales and repeated heads off attention's operands, so that it reads them as they lie. */
Rule trim_attention;
Rule fuse_rotation;

#endif
