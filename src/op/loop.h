/* A bounded loop with carried values. Its body is built in the same graph as everything else:
 *
 *     Loop *loop = loop_begin(g, steps);
 *     Node *hidden = loop_carry(loop, initial);
 *     Node *next = ... hidden ... loop_counter(loop) ... any node from outside ...;
 *     loop_update(loop, hidden, next);
 *     loop_end(loop);
 *     Node *last = loop_final(loop, hidden);
 *
 * A branch on run-time data needs no operator: both sides are pure, so it is a select. */
#ifndef INGOT_OP_LOOP_H
#define INGOT_OP_LOOP_H

#include "graph/graph.h"

extern const Operator op_counter, op_carried, op_loop, op_loop_result;

typedef struct Loop Loop;

/* For a loop that only its condition ends. */
enum { LOOP_UNBOUNDED = INT32_MAX };

Loop *loop_begin(Graph *g, Size trips);
/* An int32 scalar: 0, 1, ... */
Node *loop_counter(Loop *loop);
/* The value at the start of a trip. It stays the same unless it is updated. */
Node *loop_carry(Loop *loop, Node *initial);
void loop_update(Loop *loop, const Node *carried, Node *next);
/* Runs a trip only while this carried bool, of one element, is true. */
void loop_while(Loop *loop, const Node *carried);
/* Keeps the value of every trip, and returns a position for loop_stacked. A loop with a condition
 * cannot stack, since the result's shape would depend on data. */
int loop_stack(Loop *loop, Node *value);
void loop_end(Loop *loop);

Node *loop_final(Loop *loop, const Node *carried);
/* [trips, ...] */
Node *loop_stacked(Loop *loop, int position);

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
