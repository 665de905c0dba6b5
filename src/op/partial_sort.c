#include "op/partial_sort.h"

#include "op/gather.h"
#include "op/heap.h"

static Expr *value_at(const Heap *heap, Expr *position)
{
    const Node *rows = heap->owner;
    Expr *held = lower_held_index(heap->lw, position, rows->type.dims[1]);
    return lower_let(heap->lw, "value", lower_read(heap->lw, rows, index_with(heap->at, 1, held)));
}

static Expr *is_greater(const Heap *heap, Expr *a, Expr *b)
{
    Expr *first = value_at(heap, a);
    return expr_binary(heap->lw->cx, SCALAR_LESS, value_at(heap, b), first);
}

static Expr *is_no_greater(const Heap *heap, Expr *a, Expr *b)
{
    return expr_not(heap->lw->cx, is_greater(heap, a, b));
}

/* The heap lies in the result, with the least of the best so far on top. Taking that frees the
 * heap's last place, which is where it belongs. */
static void partial_sort_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Context *cx = lw->cx;
    int64_t count = node->type.dims[1], length = node->in[0]->type.dims[1];
    Index top = {2, {lower_for(lw, "row", node->type.dims[0]), index_literal(cx, 0)}};
    Heap heap = {lw, result, top, is_no_greater, .owner = node->in[0], .has_ties = true};
    int level = lower_level(lw);
    heap_begin(&heap);
    heap_add(&heap, lower_for(lw, "position", count));
    lower_close_to(lw, level);
    heap_arrange(&heap);
    if (length > count) {
        Expr *position = index_affine(cx, lower_for(lw, "later", length - count), 1, count);
        lower_if(lw, is_greater(&heap, position, expr_load(cx, result, top)));
        heap_exchange(&heap, position);
        lower_close_to(lw, level);
    }
    Expr *place = index_affine(cx, lower_for(lw, "turn", count), -1, count - 1);
    lower_store(lw, result, index_with(top, 1, place), heap_take(&heap));
}

const Operator op_partial_sort = {
    .name = "partial_sort",
    .kind = KIND_ANCHOR,
    .infer = infer_given,
    .fill = partial_sort_fill,
    .access = access_repeated,
};

Node *build_partial_sort(Graph *g, Node *rows, int64_t count)
{
    return graph_add(g, (Node){.op = &op_partial_sort,
                               .type = TYPE(DTYPE_INT32, rows->type.dims[0], count),
                               .input_count = 1,
                               .in = &rows});
}
