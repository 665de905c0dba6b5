#include "op/heap.h"

#include "base/integer.h"

Expr *lower_position(Lowering *lw, const char *name, Expr *initial, Size most)
{
    Expr *variable = lower_variable(lw, name, initial);
    variable->range = (Range){0, larger(size_bound(most), 1)};
    return variable;
}

void lower_increment(Lowering *lw, Expr *variable)
{
    lower_assign(lw, variable, expr_with(lw->cx, SCALAR_ADD, variable, 1));
}

static Expr *cell(const Heap *heap, Expr *place)
{
    Context *cx = heap->lw->cx;
    Size last = size_subtract(cx, type_dim(heap->buffer->type, -1), 1);
    Index at = index_with(heap->at, heap->at.rank - 1, index_affine(cx, place, -1, last));
    return expr_load(cx, heap->buffer, at);
}

static Expr *item_at(const Heap *heap, const char *name, Expr *place)
{
    return lower_position(heap->lw, name, cell(heap, place), heap->candidates);
}

/* At most. Loops cannot stop early, and most places lie near the bottom. */
static Expr *levels_below(const Heap *heap, Expr *place)
{
    Context *cx = heap->lw->cx;
    Expr *number = expr_with(cx, SCALAR_ADD, place, 1);
    return expr_binary(cx, SCALAR_SUBTRACT, expr_apply(cx, SCALAR_LEADING_ZEROS, &number),
                       expr_apply(cx, SCALAR_LEADING_ZEROS, &heap->count));
}

/* Moves `child` to its sibling if that is taken first, and gives the item there. */
static Expr *choose_child(const Heap *heap, Expr *child)
{
    Lowering *lw = heap->lw;
    int level = lower_level(lw);
    Expr *best = item_at(heap, "best", child), *next = expr_with(lw->cx, SCALAR_ADD, child, 1);
    lower_if(lw, expr_binary(lw->cx, SCALAR_LESS, next, heap->count));
    Expr *sibling = item_at(heap, "sibling", next);
    lower_if(lw, heap->precedes(heap, sibling, best));
    lower_assign(lw, best, sibling);
    lower_increment(lw, child);
    lower_close_to(lw, level);
    return best;
}

/* Puts `item` at the place `start`, or as far below it as it belongs. */
static void sink(const Heap *heap, Expr *item, Expr *start)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    int level = lower_level(lw);
    Expr *parent = lower_position(lw, "parent", start, heap->candidates);
    Expr *sinking = lower_variable(lw, "sinking", expr_integer(cx, DTYPE_BOOL, 1));
    Expr *levels = lower_let(lw, "levels", levels_below(heap, start));
    lower_for_range(lw, "level", index_literal(cx, 0), levels);
    Expr *has_child = expr_binary(cx, SCALAR_LESS, parent, index_divide(cx, heap->count, 2));
    lower_if(lw, expr_binary(cx, SCALAR_AND, sinking, has_child));
    Expr *child = lower_position(lw, "child", index_affine(cx, parent, 2, 1), heap->candidates);
    Expr *best = choose_child(heap, child);
    lower_assign(lw, sinking, heap->precedes(heap, best, item));
    lower_if(lw, sinking);
    lower_assign(lw, cell(heap, parent), best);
    lower_assign(lw, parent, child);
    lower_close_to(lw, level);
    lower_assign(lw, cell(heap, parent), item);
}

void heap_begin(Heap *heap)
{
    heap->count =
        lower_position(heap->lw, "waiting", index_literal(heap->lw->cx, 0), heap->candidates);
}

void heap_add(const Heap *heap, Expr *item)
{
    lower_assign(heap->lw, cell(heap, heap->count), item);
    lower_increment(heap->lw, heap->count);
}

void heap_arrange(const Heap *heap)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    int level = lower_level(lw);
    Expr *parents = lower_let(lw, "parents", index_divide(cx, heap->count, 2));
    Expr *step = lower_for_range(lw, "step", index_literal(cx, 0), parents);
    Expr *last = expr_with(cx, SCALAR_SUBTRACT, parents, 1);
    Expr *start =
        lower_position(lw, "start", expr_binary(cx, SCALAR_SUBTRACT, last, step), heap->candidates);
    sink(heap, item_at(heap, "item", start), start);
    lower_close_to(lw, level);
}

Expr *heap_take(const Heap *heap)
{
    Context *cx = heap->lw->cx;
    Expr *top = index_literal(cx, 0), *taken = item_at(heap, "taken", top);
    lower_assign(heap->lw, heap->count, expr_with(cx, SCALAR_SUBTRACT, heap->count, 1));
    sink(heap, item_at(heap, "item", heap->count), top);
    return taken;
}
