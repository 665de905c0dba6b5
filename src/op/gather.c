#include "op/gather.h"

#include "graph/lower.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/view.h"

Expr *lower_held_index(Lowering *lw, Expr *index, int64_t size)
{
    Context *cx = lw->cx;
    if (size == 1)
        return index_literal(cx, 0);
    if (index->dtype == DTYPE_UINT64)
        index = expr_with(cx, SCALAR_MINIMUM, index, size);
    index = expr_cast(cx, index, index->dtype >= DTYPE_UINT32 ? DTYPE_INT64 : DTYPE_INT32);
    if (index->range.low < 0) {
        index = lower_let(lw, "index", expr_with(cx, SCALAR_MAXIMUM, index, -size));
        Expr *from_end = expr_with(cx, SCALAR_ADD, expr_with(cx, SCALAR_MINIMUM, index, -1), size);
        index = expr_select(cx, expr_with(cx, SCALAR_LESS, index, 0), from_end, index);
    }
    return expr_cast(cx, expr_clamp(cx, index, 0, size - 1), DTYPE_INT32);
}

/* The position in the data, input 0, that the index tensors give at `at`. */
static Index data_index(Lowering *lw, const Node *node, Index at)
{
    Type data = node->in[0]->type;
    Index position = {.rank = data.rank};
    for (int axis = 0; axis < data.rank; axis++) {
        Expr *index = lower_read_broadcast(lw, node->in[1 + axis], at);
        position.at[axis] = lower_held_index(lw, index, data.dims[axis]);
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
    if (type_count(data) == 0 && type_count(shape) != 0)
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

Node *build_gather(Graph *g, Node *data, Node *const *indices)
{
    int rank = data->type.rank;
    if (rank == 0)
        return data;
    Node *in[1 + MAX_RANK] = {data};
    for (int axis = 0; axis < rank; axis++)
        in[1 + axis] = indices[axis];
    align_ranks(g, in + 1, rank);
    return graph_add(g, (Node){.op = &op_gather, .input_count = 1 + rank, .in = in});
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
    Index at = lower_for_each(lw, node->type);
    lower_mark_independent(lw);
    lower_store(lw, result, at, lower_read(lw, node->in[0], at));
    lower_close_to(lw, level);

    const Node *updates = node->in[node->input_count - 1];
    at = lower_for_each(lw, updates->type);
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
    return graph_add(
        g, (Node){.op = &op_scatter, .input_count = rank + 2, .in = in, .attributes = &combine});
}

static void require_batch(Graph *g, Type data, Type indices, int batch_axes, int most)
{
    bool fits = batch_axes >= 0 && batch_axes <= most && batch_axes <= indices.rank;
    for (int axis = 0; fits && axis < batch_axes; axis++)
        fits = data.dims[axis] == indices.dims[axis];
    if (!fits)
        graph_fail(g, "the data %s and the indices %s do not share %d batch axes",
                   type_text(g->cx, data), type_text(g->cx, indices), batch_axes);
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
    require_batch(g, data, indices->type, batch_axes, axis);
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
    for (int i = 0; i < data.rank; i++) {
        if (indices->type.rank != data.rank || (i != axis && indices->type.dims[i] > data.dims[i]))
            graph_fail(g, "the indices %s do not fit the data %s", type_text(g->cx, indices->type),
                       type_text(g->cx, data));
        result[i] = i == axis ? indices : build_iota(g, data.rank, i, indices->type.dims[i]);
    }
    return result;
}

Node **indices_nd(Graph *g, Type data, Node *indices, int batch_axes, Counting counting)
{
    int last = checked_axis(g, -1, indices->type.rank);
    require_batch(g, data, indices->type, batch_axes, last < data.rank ? last : data.rank);
    if (indices->type.dims[last] < 1 || indices->type.dims[last] > data.rank - batch_axes)
        graph_fail(g, "the indices %s do not fit the data %s", type_text(g->cx, indices->type),
                   type_text(g->cx, data));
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
    for (int axis = 0; axis < data.rank; axis++) {
        if (block.rank != data.rank || block.dims[axis] > data.dims[axis])
            graph_fail(g, "the block %s does not fit in %s", type_text(g->cx, block),
                       type_text(g->cx, data));
        int64_t slack = data.dims[axis] - block.dims[axis];
        result[axis] = build_iota(g, data.rank, axis, block.dims[axis]);
        Node *start = starts[axis];
        if (!start || constant_equals(start, 0) || (slack == 0 && overhang == OVERHANG_MOVES))
            continue;
        start = build_reshape(g, start, type_scalar(DTYPE_INT32));
        start = overhang == OVERHANG_MOVES
                    ? build_clamp(g, start, 0, (double)slack)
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
    int64_t rows = table->type.dims[checked_axis(g, 0, table->type.rank)];
    return build_take(g, table, build_checked_index(g, indices, rows, counting), 0);
}
