/* The nodes that one layer's generated loops compute, and the stored ones that they read. */
#ifndef INGOT_PLAN_LAYER_GROUP_H
#define INGOT_PLAN_LAYER_GROUP_H

#include "plan/planner.h"

typedef struct {
    const Node *node;
    bool shifted; /* read somewhere other than at the root's own index */
} Member;

typedef struct {
    LIST(Member *) computed; /* the root first */
    LIST(Member *) read;
} Group;

/* With `computes_root` false, a root that is stored is only read. */
Group group_collect(const Planner *planner, const Node *root, bool computes_root);

/* Bit i: axis i starts a new loop. Where every operand runs on from one axis into the next, as it
 * does in most elementwise layers, the two share a loop that is long enough to vectorise. */
AxisSet group_loop_starts(Context *cx, const Group *group, Type result, Layout layout);

/* Fills in the layer's name, operators and MACs, from the group and the kernel's nodes. */
void group_describe(Context *cx, const Group *group, const Match *match, Layer *layer);

/* What a stored node is to the layer, for the report. */
Use group_use(const Group *group, const Node *operand);

#endif
