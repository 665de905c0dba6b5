/* The steps by which a run takes its sizes, and checks them. Each check comes as soon as all that
 * it reads is known, so before any layer that relies on it. */
#ifndef INGOT_PLAN_SIZES_H
#define INGOT_PLAN_SIZES_H

#include "plan/planner.h"

/* At the start of a run. It does nothing for a model whose sizes are fixed. */
void sizes_take_from_inputs(Planner *planner);
/* For a node of op_learn. */
void sizes_learn(Planner *planner, const Node *node);
/* Checks the requirements of this scope whose symbols are known by now. */
void sizes_check(Planner *planner, const Scope *scope);
/* A scalar that a step reads: a size, or a branch's condition. */
Argument scalar_for_step(Planner *planner, const Node *scalar);

#endif
