/* Where states lie, and how their next values get there without a copy. */
#ifndef INGOT_PLAN_MODULE_STATE_H
#define INGOT_PLAN_MODULE_STATE_H

#include "plan/planner.h"

/* Gives each state of the graph its storage. */
void states_place(Planner *planner);
/* Whether `node` lies on the state that is its first input, and writes only its last there. */
bool state_is_updated_by(Planner *planner, const Node *node);

/* Where nothing reads a state after the layer that computes its next value, that layer writes it
 * straight there, and `next` becomes the state's own node. Both arrays go by state. */
void states_write_in_place(Planner *planner, Node *const *holders, Node **next);

#endif
