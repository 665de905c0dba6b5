/* Decides which values are kept in memory. Every other one is computed where it is read, so each
 * stored node is the root of one layer. */
#ifndef INGOT_PLAN_LAYER_FUSION_H
#define INGOT_PLAN_LAYER_FUSION_H

#include "plan/layer/kernel.h"

typedef enum {
    ROLE_DEAD,
    ROLE_INLINE, /* computed inside the layers that read it */
    ROLE_GIVEN,  /* in memory without a layer: a leaf, or a loop's value */
    ROLE_ALIAS,  /* a row-major part of its input's memory */
    ROLE_LAYER,  /* the result of a layer */
    ROLE_STAGED, /* a kernel's result, which an epilogue turns into that of `root` in place */
    ROLE_JOINED, /* a concatenation whose parts are written straight into it */
} Role;

/* How a value is read. Each is more particular than the one before about its order in memory. */
typedef enum { READ_NOT, READ_GATHERED, READ_MULTIPLIED, READ_IN_ORDER } Reading;

typedef struct {
    Role role;
    /* For a layer, its tuned kernel or NULL. If that kernel's result is another node, the rest is
     * the epilogue. */
    Match *match;
    const Node *root; /* whose memory it is written into, or NULL */
    /* The carried value that this concatenation lengthens where it lies, or NULL. */
    const Node *grown;
    bool row_major;  /* a constant that some reader cannot take as a broadcast */
    Reading reading; /* by its most particular reader */

    /* A constant matrix with a twin may need no memory of its own. It is read from a kernel's
     * packed weights, in which `filter_axis` of it runs over the filters, or from its transpose. */
    Packing *packing;
    int filter_axis;
    bool is_transposed;
} Fused;

/* By node id. */
const Fused *fuse(const Graph *graph, const PlanOptions *options);

#endif
