/* What --state makes of an input whose next value is an output. A state's node has a fixed type,
 * which is room for the largest value. Sizes that vary are kept in states of their own. */
#ifndef INGOT_GRAPH_CARRIED_H
#define INGOT_GRAPH_CARRIED_H

#include "graph/graph.h"

typedef enum {
    CARRIED_DENSE,  /* a tensor that each run replaces, row-major at its actual size */
    CARRIED_CACHE,  /* one that grows in place, and so has the strides of its largest size */
    CARRIED_LENGTH, /* an int32: a size that only states have */
    CARRIED_SIZE,   /* an int32: 1 more than a size that an input has too, or 0 after a reset */
} CarriedKind;

typedef struct Carried {
    CarriedKind kind;
    const char *name;
    Type type; /* as the model sees it */
    /* For each axis that varies: the key of the state that holds its size. */
    const char *size_keys[MAX_RANK];
    int64_t capacity;  /* of a length or a size: its bound */
    bool starts_empty; /* it has a length, so a reset need not write it */
    bool starts_at_zero;
    /* Setting every length to an earlier value of the first brings back what this held then. */
    bool can_be_cut_back;
} Carried;

/* Like build_state, but leaves it to the caller to put it at `position` of g->states. */
Node *build_carried(Graph *g, int position, Type room, const Carried *carried);
/* NULL for any node but a state that --state made. */
const Carried *carried_of(const Node *node);

#endif
