/* How a run fails. The assertions in a layer's loops become the plan's checks. The first that does
 * not hold leaves its number in the arena, the layer runs safely to its end, and the run stops. */
#ifndef INGOT_PLAN_LAYER_FAILURE_H
#define INGOT_PLAN_LAYER_FAILURE_H

#include "plan/layer/layer.h"

/* Gives each assertion the statements that record its failure, and the layer the argument that
 * they write, which goes before its last `later_arguments`. */
void layer_add_checks(LayerBuilder *builder, int later_arguments);

/* In a planned assertion's body: the assignment of its check's number to plan->failure. */
const Stmt *assertion_record(const Stmt *assertion);

/* For people: "layer 'embed' (Gather): an index is outside 0 to 99". */
const char *check_text(Context *cx, const Check *check);

#endif
