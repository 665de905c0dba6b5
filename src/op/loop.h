/* A bounded loop with carried values. Its body is built in the same graph as everything else:
 *
 *     Loop *loop = loop_begin(g, steps);
 *     Node *hidden = loop_carry(loop, initial);
 *     Node *next = ... hidden ... loop_counter(loop) ... any node from outside ...;
 *     loop_update(loop, hidden, next);
 *     loop_end(loop);
 *     Node *last = loop_final(loop, hidden); */
#ifndef INGOT_OP_LOOP_H
#define INGOT_OP_LOOP_H

#include "graph/graph.h"

extern const Operator op_counter, op_carried, op_loop, op_loop_result;

typedef struct Loop Loop;

/* For a loop that only its condition ends. */
enum { LOOP_UNBOUNDED = INT32_MAX };

/* The size that counts the trips, where a condition decides how many are stacked. */
#define LOOP_TRIPS_NAME "data.trips"

Loop *loop_begin(Graph *g, Size trips);
/* For one whose condition may be false from the start. */
Loop *loop_begin_conditional(Graph *g, Size trips);
/* An int32 scalar: 0, 1, ... */
Node *loop_counter(Loop *loop);
/* The value at the start of a trip. It stays the same unless it is updated. If sizes vary, build
 * `initial` before the loop begins: one that may make no trip keeps such nodes inside. */
Node *loop_carry(Loop *loop, Node *initial);
/* The axes along which a carried value may change its size between trips. */
typedef struct {
    const char *name; /* of those sizes, for --dim */
    AxisSet axes;
    Range ranges[MAX_RANK];
    const char *causes[MAX_RANK]; /* what is wrong if a size leaves its range */
    /* The axis that comes first in memory. What a trip adds along it moves nothing else. */
    int outermost;
} Resizing;

/* Each of those sizes is carried too, as a scalar, from which every trip learns it. The value lies
 * dense at its actual size, in room for its largest. */
Node *loop_carry_resized(Loop *loop, Node *initial, const Resizing *resizing);
/* Whether `next` is `now` with more elements after it along one axis. */
bool is_lengthening(const Node *next, const Node *now);
void loop_update(Loop *loop, const Node *carried, Node *next);
/* Runs a trip only while this carried bool, of one element, is true. */
void loop_while(Loop *loop, const Node *carried);
/* Keeps the value of every trip, and returns a position for loop_stacked. All trips of a run must
 * give it one shape. */
int loop_stack(Loop *loop, Node *value);
void loop_end(Loop *loop);
/* Instead of loop_end, for one that was only built to see what it does. */
void loop_abandon(Loop *loop);

/* Makes a run fail if the condition still holds after the last trip. */
void loop_require_finished(Loop *loop, const char *cause);
Node *loop_final(Loop *loop, const Node *carried);
/* [the trips that were made, ...] */
Node *loop_stacked(Loop *loop, int position);

/* The last row of a stack is the final value of a carried one, if each trip gives both the same.
 * Nothing then need be stacked. */
Rule last_row_as_carried;

/* The inputs of a loop node: the counter, the carried nodes, their next values, and the stacked
 * values. Its results are numbered over the carried and then the stacked ones. */
typedef struct {
    int carried_count, stacked_count;
    int condition; /* a position among the carried, or -1 */
} LoopShape;

const LoopShape *loop_shape(const Node *node);
/* Of a carried node or a result. */
int loop_position(const Node *node);

#endif
