#include "op/sort.h"

#include "op/heap.h"
#include "op/map.h"
#include "op/view.h"

typedef struct {
    Size count;
    int64_t greatest;
} Sort;

/* The heap needs the whole length, though only the first `count` positions are results. */
static Type sort_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_with_dtype(type_without_axis(node->in[0]->type, 2), DTYPE_INT32);
}

static Expr *is_below(Context *cx, Expr *a, Expr *b)
{
    Expr *less = expr_binary(cx, SCALAR_LESS, a, b);
    if (!dtype_is_float(a->dtype))
        return less;
    Expr *only_b_is_nan = expr_binary(cx, SCALAR_AND, expr_binary(cx, SCALAR_EQUAL, a, a),
                                      expr_binary(cx, SCALAR_NOT_EQUAL, b, b));
    return expr_binary(cx, SCALAR_OR, less, only_b_is_nan);
}

static Expr *row_precedes(const Heap *heap, Expr *a, Expr *b)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    const Node *node = heap->owner, *rows = node->in[0];
    bool greatest = ((const Sort *)node->attributes)->greatest;
    int level = lower_level(lw);
    Expr *precedes = lower_variable(lw, "precedes", expr_binary(cx, SCALAR_LESS, a, b));
    /* From the last element to the first, so that the first difference decides. */
    Size width = rows->type.dims[2];
    Expr *k = index_affine(cx, lower_for(lw, "k", width), -1, size_subtract(cx, width, 1));
    Expr *low = lower_read(lw, rows, (Index){3, {heap->at.at[0], greatest ? b : a, k}});
    Expr *high = lower_read(lw, rows, (Index){3, {heap->at.at[0], greatest ? a : b, k}});
    low = lower_let(lw, "left", low);
    high = lower_let(lw, "right", high);
    Expr *stays = expr_binary(cx, SCALAR_AND, precedes, expr_not(cx, is_below(cx, high, low)));
    lower_assign(lw, precedes, expr_binary(cx, SCALAR_OR, is_below(cx, low, high), stays));
    lower_close_to(lw, level);
    return precedes;
}

static void sort_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Size length = node->type.dims[1];
    Index at = lower_for_each(lw, type_with_dim(node->type, 1, 1));
    Heap heap = {lw, result, at, length, row_precedes, .owner = node};
    heap_begin(&heap);
    int level = lower_level(lw);
    heap_add(&heap, lower_for(lw, "position", length));
    lower_close_to(lw, level);
    heap_arrange(&heap);
    Expr *rank = lower_for(lw, "rank", ((const Sort *)node->attributes)->count);
    lower_store(lw, result, index_with(at, 1, rank), heap_take(&heap));
}

static int64_t sort_reads(const Node *node)
{
    enum { TYPICAL_COMPARISONS = 32 };
    return type_count(node->in[0]->type) * TYPICAL_COMPARISONS;
}

static void sort_describe(Text *text, const Node *node)
{
    const Sort *sort = node->attributes;
    text_print(text, "%s %s", sort->greatest ? "greatest" : "least",
               size_text(text->cx, sort->count));
}

const Operator op_sort = {
    .name = "sort",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Sort),
    .size_count = 1,
    .infer = sort_infer,
    .fill = sort_fill,
    .access = access_repeated,
    .reads = sort_reads,
    .describe = sort_describe,
};

Node *build_sorted_positions(Graph *g, Node *rows, Size count, bool greatest)
{
    graph_require_at_most(g, count, rows->type.dims[1],
                          format(g->cx, "cannot pick %s of %s elements", size_text(g->cx, count),
                                 size_text(g->cx, rows->type.dims[1])));
    rows =
        rows->type.dtype == DTYPE_BOOL ? build_cast(g, rows, DTYPE_UINT8) : build_widened(g, rows);
    Sort sort = {count, greatest};
    Node *sorted =
        graph_add(g, (Node){.op = &op_sort, .input_count = 1, .in = &rows, .attributes = &sort});
    return build_slice_axis(g, sorted, 1, 0, 1, count);
}
