/* A layer's loops in the shape that hardware takes: every loop has a fixed number of trips, and a
 * condition only decides whether an assignment takes effect. */
#ifndef INGOT_TARGET_CALYX_ACTION_H
#define INGOT_TARGET_CALYX_ACTION_H

#include "plan/plan.h"

typedef struct Action Action;
typedef LIST(Action) Actions;

struct Action {
    /* A loop, if it has a counter. That runs from 0. */
    Expr *counter;
    int64_t trips;
    bool parallel; /* its trips can run side by side */
    Actions body;

    /* Otherwise place = value, unless there is a condition and it is false. */
    Expr *place, *value, *condition;
    bool declares;
};

/* For all of the layer's rows. */
Actions actions_of_layer(Context *cx, const Layer *layer);

/* Calls `visit` on every expression, places and subexpressions included. */
void action_visit(const Action *action, Visit *visit, void *data);
void actions_visit(Actions actions, Visit *visit, void *data);

/* The layer's argument that a load reads, and the element of its storage. */
int load_argument(const Layer *layer, const Expr *load);
Expr *load_position(Context *cx, const Layer *layer, const Expr *load);

#endif
