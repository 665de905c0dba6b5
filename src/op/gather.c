#include "op/gather.h"

#include "graph/lower.h"
#include "op/agree.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/view.h"

static Expr *with_size(Context *cx, ScalarOp op, Expr *index, Size size)
{
    return expr_binary(cx, op, index, expr_cast(cx, size_expr(cx, size), index->dtype));
}

Expr *lower_held_index(Lowering *lw, Expr *index, Size size)
{
    Context *cx = lw->cx;
    if (size == 1)
        return index_literal(cx, 0);
    if (index->dtype == DTYPE_UINT64)
        index = with_size(cx, SCALAR_MINIMUM, index, size);
    index = expr_cast(cx, index, index->dtype >= DTYPE_UINT32 ? DTYPE_INT64 : DTYPE_INT32);
    if (index->range.low < 0) {
        index = lower_let(lw, "index",
                          with_size(cx, SCALAR_MAXIMUM, index, size_subtract(cx, 0, size)));
        Expr *from_end = with_size(cx, SCALAR_ADD, expr_with(cx, SCALAR_MINIMUM, index, -1), size);
        index = expr_select(cx, expr_with(cx, SCALAR_LESS, index, 0), from_end, index);
    }
    Size last = size_maximum(cx, size_subtract(cx, size, 1), size_varies(size) ? 0 : -1);
    index = with_size(cx, SCALAR_MINIMUM, expr_with(cx, SCALAR_MAXIMUM, index, 0), last);
    return expr_cast(cx, index, DTYPE_INT32);
}

/* The ranges of the loop IR cannot tell that one size that varies is at most another. */
static bool is_carried_over(Context *cx, const Node *index, Size size)
{
    return index->op == &op_iota && size_always_at_most(cx, type_elements(cx, index->type), size);
}

/* The position in the data, input 0, that the index tensors give at `at`. */
static Index data_index(Lowering *lw, const Node *node, Index at)
{
    Type data = node->in[0]->type;
    Index position = {.rank = data.rank};
    for (int axis = 0; axis < data.rank; axis++) {
        Expr *index = lower_read_broadcast(lw, node->in[1 + axis], at);
        bool is_inside = is_carried_over(lw->cx, node->in[1 + axis], data.dims[axis]);
        position.at[axis] = is_inside ? index : lower_held_index(lw, index, data.dims[axis]);
    }
    return position;
}

/* The shape that the indices, and a scatter's updates, broadcast to. */
static Type indexed_shape(Context *cx, const Node *node)
{
    Type data = node->in[0]->type, shape = infer_broadcast(cx, node, 1);
    for (int axis = 0; axis < data.rank; axis++)
        if (dtype_is_float(node->in[1 + axis]->type.dtype))
            fail_at(cx, node->origin, "indices must be integers");
    shape = type_checked(cx, node->origin, data.dtype, shape.rank, shape.dims);
    if (type_count(data) == 0 && type_count(shape) != 0 && !type_varies(shape))
        fail_at(cx, node->origin, "cannot index the empty tensor %s", type_text(cx, data));
    return shape;
}

static Expr *gather_element(Lowering *lw, const Node *node, Index at)
{
    return lower_read(lw, node->in[0], data_index(lw, node, at));
}

static Access gather_access(const Node *node, int input)
{
    return input == 0 ? ACCESS_REPEATED : access_elementwise(node, input);
}

const Operator op_gather = {
    .name = "gather",
    .kind = KIND_MOVEMENT,
    .infer = indexed_shape,
    .element = gather_element,
    .access = gather_access,
    .gradient = gather_gradient,
};

/* 0 in a run where a loop around `index` has no trips, and otherwise 1. */
static Size is_reached(Context *cx, const Node *index)
{
    Size reached = 1;
    for (const Scope *scope = index->scope; scope; scope = scope->parent)
        reached = size_minimum(cx, reached, scope->trips);
    return reached;
}

/* An index cannot be held inside an axis that is empty. */
static void require_something_to_index(Graph *g, Type data, Node *const *indices, Type indexed)
{
    Context *cx = g->cx;
    for (int axis = 0; axis < data.rank; axis++)
        if (size_range(cx, data.dims[axis]).low < 1 &&
            (type_varies(data) || type_varies(indexed)) &&
            !is_carried_over(cx, indices[axis], data.dims[axis]))
            graph_require_at_most(
                g, size_minimum(cx, type_elements(cx, indexed), is_reached(cx, indices[axis])),
                data.dims[axis],
                format(cx, "cannot index axis %d of %s, which is empty", axis,
                       type_text(cx, data)));
}

Node *build_gather(Graph *g, Node *data, Node *const *indices)
{
    int rank = data->type.rank;
    if (rank == 0)
        return data;
    Node *in[1 + MAX_RANK] = {data};
    for (int axis = 0; axis < rank; axis++)
        in[1 + axis] = indices[axis];
    align_to_broadcast(g, in + 1, rank);
    Node *gather = graph_add(g, (Node){.op = &op_gather, .input_count = 1 + rank, .in = in});
    require_something_to_index(g, data->type, in + 1, gather->type);
    return gather;
}

ScalarOp scatter_combine(const Node *node)
{
    return *(const ScalarOp *)node->attributes;
}

static Type scatter_infer(Context *cx, const Node *node)
{
    Type data = node->in[0]->type, updates = node->in[node->input_count - 1]->type;
    if (!type_equal(indexed_shape(cx, node), updates) ||
        !scalar_accepts(scatter_combine(node), data.dtype))
        fail_at(cx, node->origin, "the updates %s do not fit the indices and the data %s",
                type_text(cx, updates), type_text(cx, data));
    return data;
}

static void scatter_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    int level = lower_level(lw);
    bool is_in_place =
        node->in[0]->op == &op_state && lw->find_buffer(lw->owner, node->in[0]) == result;
    if (!is_in_place) {
        Index at = lower_for_each(lw, node->type);
        lower_mark_independent(lw);
        lower_store(lw, result, at, lower_read(lw, node->in[0], at));
        lower_close_to(lw, level);
    }

    const Node *updates = node->in[node->input_count - 1];
    Index at = lower_for_each(lw, updates->type);
    Index position = data_index(lw, node, at);
    Expr *value = lower_read(lw, updates, at);
    if (scatter_combine(node) != SCALAR_SELECT)
        value =
            expr_binary(lw->cx, scatter_combine(node), expr_load(lw->cx, result, position), value);
    lower_store(lw, result, position, value);
}

static Access scatter_access(const Node *node, int input)
{
    return input == 0 || input == node->input_count - 1 ? ACCESS_ONCE : ACCESS_REPEATED;
}

static void scatter_describe(Text *text, const Node *node)
{
    text_add(text, scalar_name(scatter_combine(node)));
}

const Operator op_scatter = {
    .name = "scatter",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(ScalarOp),
    .infer = scatter_infer,
    .fill = scatter_fill,
    .access = scatter_access,
    .gradient = scatter_gradient,
    .describe = scatter_describe,
};

Node *build_scatter(Graph *g, Node *data, Node *const *indices, Node *updates, ScalarOp combine)
{
    if (type_count(updates->type) == 0)
        return data;
    if (combine != SCALAR_SELECT && data->type.dtype == DTYPE_BOOL)
        combine = combine == SCALAR_ADD || combine == SCALAR_MAXIMUM ? SCALAR_OR : SCALAR_AND;
    if (combine != SCALAR_SELECT && dtype_is_half(data->type.dtype)) {
        Node *wide = build_widened(g, data);
        wide = build_scatter(g, wide, indices, build_widened(g, updates), combine);
        return build_cast(g, wide, data->type.dtype);
    }
    int rank = data->type.rank;
    Node *in[2 + MAX_RANK] = {data};
    for (int axis = 0; axis < rank; axis++)
        in[1 + axis] = indices[axis];
    in[1 + rank] = updates;
    align_ranks(g, in + 1, rank + 1);
    for (int i = 1; i <= rank; i++)
        for (int axis = 0; axis < in[i]->type.rank; axis++)
            in[i] = build_stretched(g, in[i], axis, in[1 + rank]->type.dims[axis]);
    require_something_to_index(g, data->type, in + 1, in[1 + rank]->type);
    return graph_add(
        g, (Node){.op = &op_scatter, .input_count = rank + 2, .in = in, .attributes = &combine});
}

static Node *with_batch_of(Graph *g, Type data, Node *indices, int batch_axes, int most)
{
    bool fits = batch_axes >= 0 && batch_axes <= most && batch_axes <= indices->type.rank;
    for (int axis = 0; fits && axis < batch_axes; axis++) {
        indices = build_same_size(g, indices, axis, data.dims[axis]);
        fits = data.dims[axis] == indices->type.dims[axis];
    }
    if (!fits)
        graph_fail_shapes(g, "the data %s and the indices %s do not share %d batch axes",
                          type_text(g->cx, data), type_text(g->cx, indices->type), batch_axes);
    return indices;
}

Node **indices_all(Graph *g, Type data)
{
    Node **result = NEW_ARRAY(g->cx, Node *, data.rank);
    for (int axis = 0; axis < data.rank; axis++)
        result[axis] = build_iota(g, data.rank, axis, data.dims[axis]);
    return result;
}

Node **indices_take(Graph *g, Type data, Node *indices, int axis, int batch_axes)
{
    axis = checked_axis(g, axis, data.rank);
    indices = with_batch_of(g, data, indices, batch_axes, axis);
    int added = indices->type.rank - batch_axes, rank = data.rank - 1 + added;
    for (int i = batch_axes; i < axis; i++)
        indices = build_unsqueeze(g, indices, batch_axes);
    while (indices->type.rank < rank)
        indices = build_unsqueeze(g, indices, -1);
    Node **result = NEW_ARRAY(g->cx, Node *, data.rank);
    for (int i = 0; i < data.rank; i++)
        result[i] =
            i == axis ? indices : build_iota(g, rank, i < axis ? i : i - 1 + added, data.dims[i]);
    return result;
}

Node **indices_along_axis(Graph *g, Type data, Node *indices, int axis)
{
    axis = checked_axis(g, axis, data.rank);
    Node **result = NEW_ARRAY(g->cx, Node *, data.rank);
    const char *misfit = format(g->cx, "the indices %s do not fit the data %s",
                                type_text(g->cx, indices->type), type_text(g->cx, data));
    graph_require_equal(g, indices->type.rank, data.rank, misfit);
    for (int i = 0; i < data.rank; i++) {
        if (i != axis)
            graph_require_at_most(g, indices->type.dims[i], data.dims[i], misfit);
        result[i] = i == axis ? indices : build_iota(g, data.rank, i, indices->type.dims[i]);
    }
    return result;
}

Node **indices_nd(Graph *g, Type data, Node *indices, int batch_axes, Counting counting)
{
    int last = checked_axis(g, -1, indices->type.rank);
    indices = with_batch_of(g, data, indices, batch_axes, last < data.rank ? last : data.rank);
    if (indices->type.dims[last] < 1 || indices->type.dims[last] > data.rank - batch_axes)
        graph_fail_shapes(g, "the indices %s do not fit the data %s",
                          type_text(g->cx, indices->type), type_text(g->cx, data));
    int end = batch_axes + (int)indices->type.dims[last], rank = last + data.rank - end;
    Node **result = NEW_ARRAY(g->cx, Node *, data.rank);
    for (int i = 0; i < data.rank; i++) {
        if (i < batch_axes || i >= end) {
            result[i] = build_iota(g, rank, i < end ? i : last + i - end, data.dims[i]);
            continue;
        }
        Node *column = build_slice_axis(g, indices, last, i - batch_axes, 1, 1);
        column = build_squeeze(g, column, 1U << last);
        result[i] = build_checked_index(g, column, data.dims[i], counting);
        while (result[i]->type.rank < rank)
            result[i] = build_unsqueeze(g, result[i], -1);
    }
    return result;
}

Node **indices_block(Graph *g, Type data, Node *const *starts, Type block, Overhang overhang)
{
    Node **result = NEW_ARRAY(g->cx, Node *, data.rank);
    const char *misfit = format(g->cx, "the block %s does not fit in %s", type_text(g->cx, block),
                                type_text(g->cx, data));
    for (int axis = 0; axis < data.rank; axis++) {
        graph_require_equal(g, block.rank, data.rank, misfit);
        graph_require_at_most(g, block.dims[axis], data.dims[axis], misfit);
        Size slack = size_subtract(g->cx, data.dims[axis], block.dims[axis]);
        result[axis] = build_iota(g, data.rank, axis, block.dims[axis]);
        Node *start = starts[axis];
        if (!start || constant_equals(start, 0) || (slack == 0 && overhang == OVERHANG_MOVES))
            continue;
        start = build_reshape(g, start, type_scalar(DTYPE_INT32));
        start =
            overhang == OVERHANG_MOVES
                ? build_with_size(g, SCALAR_MINIMUM, build_with(g, SCALAR_MAXIMUM, start, 0), slack)
                : build_checked(g, start, (Range){0, slack}, CHECKED_START);
        start = build_cast(g, start, DTYPE_INT32);
        result[axis] = build_add(g, result[axis], start);
    }
    return result;
}

Node *build_take(Graph *g, Node *data, Node *indices, int axis)
{
    return build_gather(g, data, indices_take(g, data->type, indices, axis, 0));
}

Node *build_checked_rows(Graph *g, Node *table, Node *indices, Counting counting)
{
    Size rows = table->type.dims[checked_axis(g, 0, table->type.rank)];
    return build_take(g, table, build_checked_index(g, indices, rows, counting), 0);
}
