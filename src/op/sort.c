#include "op/sort.h"

#include "op/heap.h"
#include "op/map.h"
#include "op/view.h"

typedef struct {
    const Node *x;
    int axis;
    bool greatest;
    bool by_rows; /* all of the last axis is one element */
    const Buffer *result;
    Size count; /* of places in each list of the result */
    Index list; /* which of the lists along the axis is being sorted */
} Sorting;

static Expr *is_below(Context *cx, Expr *a, Expr *b)
{
    Expr *less = expr_binary(cx, SCALAR_LESS, a, b);
    if (!dtype_is_float(a->dtype))
        return less;
    Expr *only_b_is_nan = expr_binary(cx, SCALAR_AND, expr_binary(cx, SCALAR_EQUAL, a, a),
                                      expr_binary(cx, SCALAR_NOT_EQUAL, b, b));
    return expr_binary(cx, SCALAR_OR, less, only_b_is_nan);
}

static Expr *beats(Context *cx, const Sorting *sorting, Expr *challenger, Expr *holder)
{
    return sorting->greatest ? is_below(cx, holder, challenger) : is_below(cx, challenger, holder);
}

static Index in_list(const Sorting *sorting, Expr *position)
{
    return index_with(sorting->list, sorting->axis, position);
}

static Expr *value_at(Lowering *lw, const Sorting *sorting, const char *name, Expr *position)
{
    return lower_let(lw, name, lower_read(lw, sorting->x, in_list(sorting, position)));
}

/* By insertion, for a few places. */

/* Opens a level that runs unless all places are filled, and the last is as good as `value`. */
static void if_contending(Lowering *lw, const Sorting *sorting, Expr *position, Expr *value)
{
    Context *cx = lw->cx;
    Expr *count = size_expr(cx, sorting->count);
    Expr *contends = lower_variable(lw, "contends", expr_integer(cx, DTYPE_BOOL, 1));
    int level = lower_level(lw);
    lower_if(lw, expr_binary(cx, SCALAR_LESS_EQUAL, count, position));
    Expr *last = expr_load(cx, sorting->result, in_list(sorting, index_affine(cx, count, 1, -1)));
    Expr *worst = value_at(lw, sorting, "worst", lower_let(lw, "last", last));
    lower_assign(lw, contends, beats(cx, sorting, value, worst));
    lower_close_to(lw, level);
    lower_if(lw, contends);
}

/* Each contender sinks through the places filled so far, and pushes down those that it beats. */
static void sort_by_insertion(Lowering *lw, const Sorting *sorting)
{
    Context *cx = lw->cx;
    Expr *count = size_expr(cx, sorting->count);
    Expr *position = lower_for(lw, "k", sorting->x->type.dims[sorting->axis]);
    Expr *value = value_at(lw, sorting, "value", position);
    if_contending(lw, sorting, position, value);
    Expr *moving = lower_variable(lw, "moving", position);
    Expr *placed = lower_variable(lw, "placed", expr_integer(cx, DTYPE_BOOL, 0));
    int level = lower_level(lw);

    Expr *filled = expr_binary(cx, SCALAR_MINIMUM, position, count);
    Index place = in_list(sorting, lower_for_range(lw, "rank", index_literal(cx, 0), filled));
    Expr *holder = lower_let(lw, "holder", expr_load(cx, sorting->result, place));
    Expr *held = value_at(lw, sorting, "held", holder);
    lower_if(lw, expr_binary(cx, SCALAR_OR, placed, beats(cx, sorting, value, held)));
    lower_store(lw, sorting->result, place, moving);
    lower_assign(lw, moving, holder);
    lower_assign(lw, placed, expr_integer(cx, DTYPE_BOOL, 1));
    lower_close_to(lw, level);

    lower_if(lw, expr_binary(cx, SCALAR_LESS, position, count));
    lower_store(lw, sorting->result, in_list(sorting, position), moving);
}

/* By a heap. */

/* For items that are plain positions. */
static Expr *comes_later(const Heap *heap, Expr *a, Expr *b)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    const Sorting *sorting = heap->owner;
    Type type = sorting->x->type;
    a = heap_item_position(lw, a, type.dims[sorting->axis]);
    b = heap_item_position(lw, b, type.dims[sorting->axis]);
    int level = lower_level(lw);
    Expr *later = lower_variable(lw, "later", expr_binary(cx, SCALAR_LESS, b, a));
    Index at = sorting->list;
    if (sorting->by_rows) {
        /* From the last element to the first, so that the first difference decides. */
        Size width = type_dim(type, -1);
        at.at[at.rank - 1] =
            index_affine(cx, lower_for(lw, "k", width), -1, size_subtract(cx, width, 1));
    }
    Expr *left =
        lower_let(lw, "left", lower_read(lw, sorting->x, index_with(at, sorting->axis, a)));
    Expr *right =
        lower_let(lw, "right", lower_read(lw, sorting->x, index_with(at, sorting->axis, b)));
    Expr *stays = expr_binary(cx, SCALAR_AND, later, expr_not(cx, beats(cx, sorting, left, right)));
    lower_assign(lw, later, expr_binary(cx, SCALAR_OR, beats(cx, sorting, right, left), stays));
    lower_close_to(lw, level);
    return later;
}

static Expr *item_at(const Heap *heap, Expr *position)
{
    const Sorting *sorting = heap->owner;
    if (heap->is_above)
        return position;
    Expr *value = value_at(heap->lw, sorting, "value", position);
    return heap_ranked_item(heap->lw, value, sorting->greatest, position);
}

/* Each list has a heap of its own, so that a GPU can give it a thread. */
static Heap heap_for(Lowering *lw, const Sorting *sorting)
{
    Type result = sorting->result->type;
    bool ranks = heap_can_rank(lw, sorting->x->type.dtype) && !sorting->by_rows;
    AxisOrder order = order_moving(result.rank, sorting->axis, result.rank - 1);
    Type room = type_with_dtype(type_permuted(result, order), ranks ? DTYPE_INT64 : DTYPE_INT32);
    Heap heap = {lw, lower_scratch(lw, "heap", room), sorting->list, ranks ? NULL : comes_later,
                 .owner = sorting};
    for (int axis = 0; axis < result.rank; axis++)
        heap.at.at[axis] = sorting->list.at[order.from[axis]];
    return heap;
}

/* The heap holds the best so far with the last of them on top, so one comparison turns most
 * elements away. */
static void sort_by_heap(Lowering *lw, const Sorting *sorting)
{
    Context *cx = lw->cx;
    Size count = sorting->count, length = sorting->x->type.dims[sorting->axis];
    Heap heap = heap_for(lw, sorting);
    heap_begin(&heap);
    int level = lower_level(lw);
    heap_add(&heap, item_at(&heap, lower_for(lw, "position", count)));
    lower_close_to(lw, level);
    heap_arrange(&heap);
    if (count != length) {
        Expr *next = lower_for_range(lw, "next", size_expr(cx, count), size_expr(cx, length));
        heap_exchange(&heap, item_at(&heap, next));
        lower_close_to(lw, level);
    }
    Expr *rank = index_affine(cx, lower_for(lw, "turn", count), -1, size_subtract(cx, count, 1));
    Expr *position = heap_item_position(lw, heap_take(&heap), length);
    lower_store(lw, sorting->result, in_list(sorting, rank), position);
}

static void sort_lists(Lowering *lw, Sorting sorting, const Buffer *result)
{
    enum { MAX_INSERTED = 8 }; /* past this many places, a heap is quicker */
    Context *cx = lw->cx;
    sorting.result = result;
    sorting.count = result->type.dims[sorting.axis];
    sorting.list = lower_for_each(lw, type_with_dim(result->type, sorting.axis, 1));
    lower_if(lw, expr_binary(cx, SCALAR_LESS, index_literal(cx, 0), size_expr(cx, sorting.count)));
    if (size_bound(sorting.count) <= MAX_INSERTED && !sorting.by_rows)
        sort_by_insertion(lw, &sorting);
    else
        sort_by_heap(lw, &sorting);
}

void lower_sorted_positions(Lowering *lw, const Node *x, int axis, bool greatest,
                            const Buffer *result)
{
    sort_lists(lw, (Sorting){x, axis, .greatest = greatest}, result);
}

static Type sort_infer(Context *cx, const Node *node)
{
    (void)cx;
    return TYPE(DTYPE_INT32, node->in[0]->type.dims[0], 1);
}

static void sort_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    sort_lists(lw, (Sorting){node->in[0], .by_rows = node->in[0]->type.dims[1] != 1}, result);
}

static int64_t sort_reads(const Node *node)
{
    return type_count(node->in[0]->type) * SORTING_READS;
}

const Operator op_sort = {
    .name = "sort",
    .kind = KIND_ANCHOR,
    .infer = sort_infer,
    .fill = sort_fill,
    .access = access_repeated,
    .reads = sort_reads,
};

Node *build_sorted_positions(Graph *g, Node *rows)
{
    rows =
        rows->type.dtype == DTYPE_BOOL ? build_cast(g, rows, DTYPE_UINT8) : build_widened(g, rows);
    return build_squeeze(g, graph_add(g, (Node){.op = &op_sort, .input_count = 1, .in = &rows}),
                         1U << 1);
}
