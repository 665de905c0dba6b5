#include "op/selection.h"

#include "op/gather.h"
#include "op/heap.h"
#include "op/join.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/sort.h"
#include "op/view.h"

Selection selection_in(Graph *g, Node *list, Size capacity)
{
    return (Selection){build_slice_axis(g, list, 0, 1, 1, capacity),
                       build_squeeze(g, build_slice_axis(g, list, 0, 0, 1, 1), 1)};
}

static Type true_positions_infer(Context *cx, const Node *node)
{
    return TYPE(DTYPE_INT32, size_add(cx, node->in[0]->type.dims[0], 1));
}

static void true_positions_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Context *cx = lw->cx;
    const Node *mask = node->in[0];
    Expr *zero = index_literal(cx, 0);
    int level = lower_level(lw);
    /* Whatever lies past the count is then a position too. */
    lower_store(lw, result, lower_for_each(lw, node->type), zero);
    lower_close_to(lw, level);

    Expr *found = lower_position(lw, "found", zero, mask->type.dims[0]);
    Index at = lower_for_each(lw, mask->type);
    lower_if(lw, lower_read(lw, mask, at));
    lower_increment(lw, found);
    lower_store(lw, result, (Index){1, {found}}, at.at[0]);
    lower_close_to(lw, level);
    lower_store(lw, result, (Index){1, {zero}}, found);
}

const Operator op_true_positions = {
    .name = "true_positions",
    .kind = KIND_ANCHOR,
    .infer = true_positions_infer,
    .fill = true_positions_fill,
    .access = access_once,
};

Selection build_true_positions(Graph *g, Node *x)
{
    Node *mask = build_along_axis(g, build_cast(g, x, DTYPE_BOOL), 1, 0);
    Node *list = graph_add(g, (Node){.op = &op_true_positions, .input_count = 1, .in = &mask});
    return selection_in(g, list, mask->type.dims[0]);
}

Node *build_coordinates(Graph *g, Node *positions, Type shape)
{
    Node *columns[MAX_RANK], *rest = build_unsqueeze(g, positions, 1);
    if (shape.rank == 0)
        return build_slice_axis(g, rest, 1, 0, 1, 0);
    for (int axis = shape.rank - 1; axis > 0; axis--) {
        columns[axis] = build_with_size(g, SCALAR_REMAINDER, rest, shape.dims[axis]);
        rest = build_with_size(g, SCALAR_DIVIDE, rest, shape.dims[axis]);
    }
    columns[0] = rest;
    return build_concat(g, columns, shape.rank, 1);
}

/* Distinct slices */

static Node *build_differs(Graph *g, Node *a, Node *b)
{
    Node *differs = build_binary(g, SCALAR_NOT_EQUAL, a, b);
    if (!dtype_is_float(a->type.dtype))
        return differs;
    Node *has_number = build_binary(g, SCALAR_OR, build_binary(g, SCALAR_EQUAL, a, a),
                                    build_binary(g, SCALAR_EQUAL, b, b));
    return build_binary(g, SCALAR_AND, differs, has_number);
}

/* For each place in `order`, whether its row differs from the one before. */
static Node *build_run_starts(Graph *g, Node *rows, Node *order)
{
    Node *place = build_iota(g, 1, 0, order->type.dims[0]);
    Node *before = build_with(g, SCALAR_MAXIMUM, build_with(g, SCALAR_SUBTRACT, place, 1), 0);
    Node *differs = build_differs(g, build_take(g, rows, order, 0),
                                  build_take(g, rows, build_take(g, order, before, 0), 0));
    differs = build_squeeze(g, build_reduce(g, differs, SCALAR_OR, 1U << 1), 1U << 1);
    return build_binary(g, SCALAR_OR, differs, build_with(g, SCALAR_EQUAL, place, 0));
}

/* 0 from the first true element on, 1 from the second, and so on. */
static Node *build_numbering(Graph *g, Node *starts)
{
    Node *seen =
        build_cumulative(g, build_cast(g, starts, DTYPE_INT32), SCALAR_ADD, 0, false, false);
    return build_with(g, SCALAR_SUBTRACT, seen, 1);
}

/* Moves each of `values` from its place in `order` back to its row's own. */
static Node *build_unsorted(Graph *g, Node *values, Node *order)
{
    return build_scatter(g, values, &order, values, SCALAR_SELECT);
}

Distinct build_distinct(Graph *g, Node *x, bool sorted)
{
    Size count = x->type.dims[checked_axis(g, 0, x->type.rank)];
    Node *rows =
        build_reshape(g, build_widened(g, x),
                      TYPE(DTYPE_BOOL, count, type_extent(g->cx, x->type, 1, x->type.rank)));
    Node *order = build_sorted_positions(g, rows);
    Node *starts = build_run_starts(g, rows, order), *place = build_iota(g, 1, 0, count);
    if (sorted) {
        Selection runs = build_true_positions(g, starts);
        return (Distinct){{build_take(g, order, runs.items, 0), runs.count},
                          build_unsorted(g, build_numbering(g, starts), order)};
    }
    /* Equal rows keep their order, so a run starts with the first that appears. */
    Node *start = build_select(g, starts, place, build_like(g, place, 0));
    start = build_cumulative(g, start, SCALAR_MAXIMUM, 0, false, false);
    Node *first = build_unsorted(g, build_take(g, order, start, 0), order);
    Node *is_first = build_binary(g, SCALAR_EQUAL, first, place);
    return (Distinct){build_true_positions(g, is_first),
                      build_take(g, build_numbering(g, is_first), first, 0)};
}
