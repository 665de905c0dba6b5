/* The states that --state asks for, worked out from the imported graph before that is changed. */
#ifndef INGOT_IMPORT_CARRY_PLAN_H
#define INGOT_IMPORT_CARRY_PLAN_H

#include "graph/carried.h"
#include "import/state_pairs.h"

/* A size that varies along some axis of a state, and the int32 that keeps it between runs. */
typedef struct {
    Carried carried;
    const char *key;
    Size size, next;   /* when a run starts, and when it ends */
    bool follows;      /* the model needs it equal to `given`, though it has a name of its own */
    Size given;        /* by the inputs */
    const Port *input; /* the first state that has it */
    int axis;
} KeptSize;

/* What one side of a branch, or a run without one, does to a cache. */
typedef struct {
    const Node *join; /* the concatenation that adds to it, or NULL */
    bool keeps;       /* it stays as it is. With neither, it is replaced */
    Size piece;       /* how much of the next value is new */
} Change;

typedef struct {
    bool in_place; /* otherwise the state is no cache, and the rest means nothing */
    int axis;
    const Node *choice; /* the result of a branch, if the next value is one; or NULL */
    Change changes[2];  /* by side; without a branch there is only the first */
} Growth;

typedef struct {
    Carried carried;
    const char *key;
    const Port *input, *output;
    Growth growth;
} KeptTensor;

typedef struct {
    LIST(KeptSize *) sizes;
    LIST(KeptTensor *) tensors;
    Ports inputs; /* those that remain */
} CarryPlan;

/* Refuses a pair whose output cannot be its input. */
CarryPlan carry_plan(const Graph *graph, StatePairs pairs);
/* NULL for a size that no state has, or that is fixed. */
const KeptSize *kept_size_find(const CarryPlan *plan, Size size);
/* The option that bounds this size, as it is written in a message. */
const char *kept_size_option(Context *cx, const KeptSize *kept);

#endif
