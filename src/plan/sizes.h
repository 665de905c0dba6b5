/* The steps by which a run takes its sizes, and checks them. Each check comes as soon as all that
 * it reads is known, so before any layer that relies on it. */
#ifndef INGOT_PLAN_SIZES_H
#define INGOT_PLAN_SIZES_H

#include "graph/varying.h"
#include "plan/planner.h"

/* At the start of a run. It does nothing for a model whose sizes are fixed. */
void sizes_take_from_inputs(Planner *planner);
/* For a node of op_learn. */
void sizes_learn(Planner *planner, const Node *node);
/* Checks the requirements of this scope whose symbols are known by now. */
void sizes_check(Planner *planner, const Scope *scope);
/* One step each, for a script, which says itself where they stand. */
void sizes_add_learned(Planner *planner, const Learning *learning, Argument value,
                       const Origin *origin);
void sizes_add_required(Planner *planner, const Requirement *requirement);
/* A scalar that a step reads: a size, or a branch's condition. */
Argument scalar_for_step(Planner *planner, const Node *scalar);

#endif
