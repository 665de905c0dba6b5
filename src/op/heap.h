/* A binary heap in loop IR, for operators that must rank many elements. Its top is the item that
 * no other is above. */
#ifndef INGOT_OP_HEAP_H
#define INGOT_OP_HEAP_H

#include "graph/lower.h"

typedef struct Heap Heap;

struct Heap {
    Lowering *lw;
    const Buffer *buffer; /* of integers */
    Index at;             /* a row of the buffer, along its last axis */
    /* Optional: whether item `a` belongs above item `b`. Without it, the greater one does. */
    Expr *(*is_above)(const Heap *heap, Expr *a, Expr *b);
    const void *owner;
    Expr *count; /* a variable, which heap_begin declares */
    /* Equal items count as above each other. One that sinks then moves no others once it rests. */
    bool has_ties;
};

/* An int32 variable that always holds 0 to `most`. */
Expr *lower_position(Lowering *lw, const char *name, Expr *initial, Size most);
void lower_increment(Lowering *lw, Expr *variable);

/* An int64 item that ranks by a value, and then by a position. Comparing those is
 * several times quicker than looking their values up. NaN is the greatest value. */
Expr *heap_ranked_item(Lowering *lw, Expr *value, bool negates_value, Expr *position);
/* Whether values of this type can make such items. */
bool heap_can_rank(const Lowering *lw, DType dtype);
/* The position in such an item, or in one that is nothing else. It is less than `limit`. */
Expr *heap_item_position(Lowering *lw, Expr *item, Size limit);

/* Begin, add items in any order, arrange them once, and then take or exchange them. */
void heap_begin(Heap *heap);
void heap_add(const Heap *heap, Expr *item);
void heap_arrange(const Heap *heap);
/* For these two, the heap must not be empty. */
Expr *heap_take(const Heap *heap);
/* Puts `item` in place of the top, if the top is above it. */
void heap_exchange(const Heap *heap, Expr *item);

#endif
