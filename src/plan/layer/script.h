/* Plans a script: memory for its tensors, and a layer for each of its own. */
#ifndef INGOT_PLAN_LAYER_SCRIPT_H
#define INGOT_PLAN_LAYER_SCRIPT_H

#include "plan/planner.h"

/* Appends the steps of an op_script node, and locates its results. */
void add_script(Planner *planner, const Node *node);

#endif
