/* Sorting, in n log n steps. */
#ifndef INGOT_OP_SORT_H
#define INGOT_OP_SORT_H

#include "graph/graph.h"

extern const Operator op_sort;

/* `rows` is [lists, length, width]. Gives int32 [lists, count]: the positions of each list's least
 * or greatest rows, in order. Rows compare element by element, equal ones keep their order, and a
 * NaN is greater than any number. */
Node *build_sorted_positions(Graph *g, Node *rows, Size count, bool greatest);

#endif
