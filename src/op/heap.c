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

/* An int32 in the order of the floats, whose bits are a sign and a magnitude. */
static Expr *float_key(Lowering *lw, Expr *value)
{
    enum { INFINITY_BITS = 0x7f800000 };
    Context *cx = lw->cx;
    Expr *bits = lower_let(lw, "bits", expr_bit_cast(cx, value, DTYPE_INT32));
    Expr *magnitude = lower_let(lw, "magnitude", expr_with(cx, SCALAR_AND, bits, INT32_MAX));
    /* Signs are as good as random, so this negates without a branch. */
    Expr *sign = lower_let(lw, "sign", expr_with(cx, SCALAR_SHIFT_RIGHT, bits, 31));
    Expr *key =
        expr_binary(cx, SCALAR_SUBTRACT, expr_binary(cx, SCALAR_XOR, magnitude, sign), sign);
    return expr_select(cx, expr_with(cx, SCALAR_LESS_EQUAL, magnitude, INFINITY_BITS), key,
                       index_literal(cx, INT32_MAX));
}

/* In fixed point, a float has no bits to rank it by. */
bool heap_can_rank(const Lowering *lw, DType dtype)
{
    return dtype_size(dtype) <= sizeof(int32_t) && !lw->sums_exactly;
}

/* The position takes 31 bits, which leaves room for a key of either sign, negated or not. */
Expr *heap_ranked_item(Lowering *lw, Expr *value, bool negates_value, Expr *position)
{
    Context *cx = lw->cx;
    int64_t scale = (negates_value ? -1 : 1) * (INT64_C(1) << 31);
    Expr *key = dtype_is_float(value->dtype) ? float_key(lw, value) : value;
    key = expr_with(cx, SCALAR_MULTIPLY, expr_cast(cx, key, DTYPE_INT64), scale);
    return lower_let(lw, "item",
                     expr_binary(cx, SCALAR_ADD, key, expr_cast(cx, position, DTYPE_INT64)));
}

Expr *heap_item_position(Lowering *lw, Expr *item, Size limit)
{
    Context *cx = lw->cx;
    if (item->dtype == DTYPE_INT64)
        item = expr_cast(cx, expr_with(cx, SCALAR_AND, item, INT32_MAX), DTYPE_INT32);
    return lower_position(lw, "position", item, limit);
}

static Expr *cell(const Heap *heap, Expr *place)
{
    return expr_load(heap->lw->cx, heap->buffer, index_with(heap->at, -1, place));
}

static Expr *place_variable(const Heap *heap, const char *name, Expr *initial)
{
    return lower_position(heap->lw, name, initial, type_dim(heap->buffer->type, -1));
}

static Expr *is_above(const Heap *heap, Expr *a, Expr *b)
{
    Expr *above =
        heap->is_above ? heap->is_above(heap, a, b) : expr_binary(heap->lw->cx, SCALAR_LESS, b, a);
    return lower_let(heap->lw, "is_above", above);
}

/* At most. Loops cannot stop early, and most places lie near the bottom. */
static Expr *levels_below(const Heap *heap, Expr *place)
{
    Context *cx = heap->lw->cx;
    Expr *number = expr_with(cx, SCALAR_ADD, place, 1);
    return expr_binary(cx, SCALAR_SUBTRACT, expr_apply(cx, SCALAR_LEADING_ZEROS, &number),
                       expr_apply(cx, SCALAR_LEADING_ZEROS, &heap->count));
}

/* Moves `child` to its sibling if that is above it, and gives the item there. */
static Expr *choose_child(const Heap *heap, Expr *child)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    int level = lower_level(lw);
    Expr *upper = lower_variable(lw, "upper", cell(heap, child));
    Expr *next = expr_with(cx, SCALAR_ADD, child, 1);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, next, heap->count));
    Expr *sibling = lower_let(lw, "sibling", cell(heap, next));
    Expr *wins = is_above(heap, sibling, upper);
    lower_assign(lw, upper, expr_select(cx, wins, sibling, upper));
    lower_assign(lw, child, expr_binary(cx, SCALAR_ADD, child, expr_cast(cx, wins, DTYPE_INT32)));
    lower_close_to(lw, level);
    return upper;
}

/* Puts `item` at the place `start`, or as far below it as it belongs. No branch depends on how
 * items compare, which a processor could not foresee: each level keeps the upper of two and passes
 * the other down. */
static void sink(const Heap *heap, Expr *item, Expr *start)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    int level = lower_level(lw);
    Expr *parent = place_variable(heap, "parent", start);
    Expr *sinking = lower_variable(lw, "sinking", item);
    Expr *levels = lower_let(lw, "levels", levels_below(heap, start));
    lower_for_range(lw, "level", index_literal(cx, 0), levels);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, parent, index_divide(cx, heap->count, 2)));
    Expr *child = place_variable(heap, "child", index_affine(cx, parent, 2, 1));
    Expr *upper = choose_child(heap, child), *rises = is_above(heap, upper, sinking);
    lower_assign(lw, cell(heap, parent), expr_select(cx, rises, upper, sinking));
    if (!heap->has_ties)
        lower_assign(lw, sinking, expr_select(cx, rises, sinking, upper));
    lower_assign(lw, parent, heap->has_ties ? expr_select(cx, rises, child, parent) : child);
    lower_close_to(lw, level);
    lower_assign(lw, cell(heap, parent), sinking);
}

void heap_begin(Heap *heap)
{
    heap->count = place_variable(heap, "waiting", index_literal(heap->lw->cx, 0));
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
    Expr *start = place_variable(heap, "start", expr_binary(cx, SCALAR_SUBTRACT, last, step));
    sink(heap, cell(heap, start), start);
    lower_close_to(lw, level);
}

Expr *heap_take(const Heap *heap)
{
    Context *cx = heap->lw->cx;
    Expr *top = index_literal(cx, 0), *taken = lower_let(heap->lw, "taken", cell(heap, top));
    lower_assign(heap->lw, heap->count, expr_with(cx, SCALAR_SUBTRACT, heap->count, 1));
    sink(heap, cell(heap, heap->count), top);
    return taken;
}

void heap_exchange(const Heap *heap, Expr *item)
{
    Lowering *lw = heap->lw;
    int level = lower_level(lw);
    Expr *top = index_literal(lw->cx, 0);
    lower_if(lw, is_above(heap, lower_let(lw, "top", cell(heap, top)), item));
    sink(heap, item, top);
    lower_close_to(lw, level);
}
