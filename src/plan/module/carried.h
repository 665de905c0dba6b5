/* What the states of --state come to in a plan, for the generated API and the report. */
#ifndef INGOT_PLAN_MODULE_CARRIED_H
#define INGOT_PLAN_MODULE_CARRIED_H

#include "graph/carried.h"
#include "plan/plan.h"

/* With --weights runtime: the key of an int32 state, which is 1 from a reset until the next run. */
#define FRESH_KEY "ingot: fresh"

typedef struct {
    bool varies;           /* the size of some state does */
    const Storage *length; /* the first, or NULL */
    int64_t capacity;      /* of that, or 0 */
    bool can_truncate;
    const char *obstacle;     /* the name of a state that cannot be cut back, or NULL */
    const Storage *generator; /* of random numbers, or NULL */
    const Storage *fresh;     /* the state with FRESH_KEY, or NULL */
} StateFacts;

StateFacts state_facts(const Plan *plan);

/* Whether it keeps a length or another size. */
bool storage_keeps_size(const Storage *storage);
/* Whether it has contents that the generated code must bring with it. */
bool storage_has_data(const Storage *storage);

#endif
