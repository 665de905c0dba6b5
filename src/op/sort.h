/* Sorting: the first k of n, in n log k steps. Equal elements keep their order, and a NaN is
 * greater than any number. */
#ifndef INGOT_OP_SORT_H
#define INGOT_OP_SORT_H

#include "graph/graph.h"

extern const Operator op_sort;

/* About how often sorting reads each element, at most. */
enum { SORTING_READS = 32 };

/* Fills `result` with the positions of the least or greatest elements along an axis of `x`, in
 * order. It has the shape of `x` but for that axis. */
void lower_sorted_positions(Lowering *lw, const Node *x, int axis, bool greatest,
                            const Buffer *result);

/* `rows` is [length, width]. Gives int32 [length]: their positions from the least to the greatest,
 * where rows compare element by element. */
Node *build_sorted_positions(Graph *g, Node *rows);

#endif
