/* The greatest few of a row, with equal elements in the order that std::partial_sort of GNU's C++
 * library leaves them in. That is no simple rule, so this takes the same steps with a heap. */
#ifndef INGOT_OP_PARTIAL_SORT_H
#define INGOT_OP_PARTIAL_SORT_H

#include "graph/graph.h"

extern const Operator op_partial_sort;

/* From [rows, length] to the int32 positions [rows, count], greatest first. 1 <= count <= length.
 */
Node *build_partial_sort(Graph *g, Node *rows, int64_t count);

#endif
