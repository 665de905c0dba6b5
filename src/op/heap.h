/* A binary heap of positions, in loop IR, for operators that must rank many elements. It lies
 * backwards at the end of their result, so that what is taken from it can go to the front. */
#ifndef INGOT_OP_HEAP_H
#define INGOT_OP_HEAP_H

#include "graph/lower.h"

typedef struct Heap Heap;

struct Heap {
    Lowering *lw;
    const Buffer *buffer;
    Index at;        /* a row of the buffer, along its last axis */
    Size candidates; /* every item is less than this */
    /* Whether item `a` is taken before item `b`. */
    Expr *(*precedes)(const Heap *heap, Expr *a, Expr *b);
    const void *owner;
    Expr *count; /* a variable, which heap_begin declares */
};

/* An int32 variable that always holds 0 to `most`. */
Expr *lower_position(Lowering *lw, const char *name, Expr *initial, Size most);
void lower_increment(Lowering *lw, Expr *variable);

/* Begin, add items in any order, arrange them once, and then take them. */
void heap_begin(Heap *heap);
void heap_add(const Heap *heap, Expr *item);
void heap_arrange(const Heap *heap);
/* The heap must not be empty. */
Expr *heap_take(const Heap *heap);

#endif
