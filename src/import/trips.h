/* Exporters write a `for` loop as a `while` loop over a count that it carries. This reads the
 * number of trips back from a body that has been built. */
#ifndef INGOT_IMPORT_TRIPS_H
#define INGOT_IMPORT_TRIPS_H

#include "op/loop.h"

/* The constant that `next` adds to `now`, an integer of one element; or 0. */
int64_t counter_stride(const Node *now, const Node *next);
/* What such a value is after this many trips, which are an int32 scalar. */
Node *counter_after(Graph *g, Node *initial, int64_t stride, Node *trips);

typedef struct {
    Size trips;    /* at most, or LOOP_UNBOUNDED. The first trip is made even if this is below 1 */
    bool is_exact; /* the condition ends the loop there, and never earlier */
} TripBound;

/* For a loop that goes on while the `condition` that each trip computes holds. */
TripBound trips_of_condition(Graph *g, Loop *loop, const Node *condition);

/* The trips after which a counter would leave an axis that it indexes, or LOOP_UNBOUNDED. It is a
 * guess: the run only fails there if something uses what was indexed. */
int64_t trips_until_out_of_range(const Graph *g, const Node *counter);

#endif
