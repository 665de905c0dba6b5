#include "op/view.h"

#include <inttypes.h>

#include "graph/lower.h"
#include "graph/print.h"
#include "op/agree.h"
#include "op/gradient.h"

int checked_axis(Graph *g, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        graph_fail_shapes(g, "axis %" PRId64 " is out of range for a tensor with %d axes", axis,
                          rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

static Node *add_view(Graph *g, const Operator *op, Node *x, Type shape, const void *attributes)
{
    Type type = type_checked(g->cx, g->origin, x->type.dtype, shape.rank, shape.dims);
    return graph_add(
        g, (Node){.op = op, .type = type, .input_count = 1, .in = &x, .attributes = attributes});
}

/* Reshape */

static bool is_shorter(Context *cx, Size have, Size want)
{
    if (!size_varies(have) && !size_varies(want))
        return have < want;
    return size_divide_exactly(cx, want, have, &(Size){0});
}

/* Where only a run can tell that the sizes come out even, the last group takes all that is left. */
bool reshape_next_group(Context *cx, Type from, Type to, int *from_end, int *to_end)
{
    if (*from_end == from.rank && *to_end == to.rank)
        return false;
    Size have = *from_end < from.rank ? from.dims[(*from_end)++] : 1;
    Size want = *to_end < to.rank ? to.dims[(*to_end)++] : 1;
    while (have != want && (*from_end < from.rank || *to_end < to.rank)) {
        if (*to_end == to.rank || (*from_end < from.rank && is_shorter(cx, have, want)))
            have = size_multiply(cx, have, from.dims[(*from_end)++]);
        else
            want = size_multiply(cx, want, to.dims[(*to_end)++]);
    }
    return true;
}

static Type reshape_infer(Context *cx, const Node *node)
{
    Type from = node->in[0]->type, to = type_with_dtype(node->type, from.dtype);
    if (!type_varies(from) && !type_varies(to) && type_count(from) != type_count(to))
        fail_at(cx, node->origin, "cannot reshape %s to %s", type_text(cx, from),
                type_text(cx, to));
    return to;
}

static Expr *reshape_element(Lowering *lw, const Node *node, Index at)
{
    Type from = node->in[0]->type, to = node->type;
    Index source = {.rank = from.rank};
    for (int i = 0, j = 0, i_end = 0, j_end = 0;
         reshape_next_group(lw->cx, from, to, &i_end, &j_end);) {
        Expr *position = index_literal(lw->cx, 0);
        for (; j < j_end; j++)
            position = index_scale_add(lw->cx, position, to.dims[j], at.at[j]);
        index_unflatten(lw->cx, &source, from, i, i_end, position);
        i = i_end;
    }
    return lower_read(lw, node->in[0], source);
}

static bool reshape_view(Context *cx, const Node *node, Layout *layout)
{
    Type from = node->in[0]->type, to = node->type;
    if (node->varies && layout_stay_dense(cx, layout, from, to))
        return true;
    Layout result = {.offset = layout->offset};
    for (int i = 0, j = 0, i_end = 0, j_end = 0;
         reshape_next_group(cx, from, to, &i_end, &j_end);) {
        Size stride;
        if (!layout_single_stride(cx, layout, from, i, i_end, &stride))
            return false;
        for (; j < j_end; j++)
            result.strides[j] = size_multiply(cx, stride, type_extent(cx, to, j + 1, j_end));
        i = i_end;
    }
    *layout = result;
    return true;
}

const Operator op_reshape = {
    .name = "reshape",
    .kind = KIND_MOVEMENT,
    .infer = reshape_infer,
    .element = reshape_element,
    .access = access_once,
    .gradient = reshape_gradient,
    .view = reshape_view,
};

Node *build_reshape(Graph *g, Node *x, Type shape)
{
    Context *cx = g->cx;
    if (type_same_shape(x->type, shape))
        return x;
    shape = type_checked(cx, g->origin, x->type.dtype, shape.rank, shape.dims);
    Size have = type_elements(cx, x->type), want = type_elements(cx, shape);
    if (have != want && (type_varies(x->type) || type_varies(shape)))
        graph_require_equal(
            g, have, want,
            format(cx, "cannot reshape %s to %s", type_text(cx, x->type), type_text(cx, shape)));
    return add_view(g, &op_reshape, x, shape, NULL);
}

Node *build_unsqueeze(Graph *g, Node *x, int axis)
{
    int rank = x->type.rank + 1;
    axis = checked_axis(g, axis, rank);
    int64_t dims[MAX_RANK + 1];
    for (int i = 0; i < rank; i++)
        dims[i] = i == axis ? 1 : x->type.dims[i - (i > axis)];
    return build_reshape(g, x, type_checked(g->cx, g->origin, x->type.dtype, rank, dims));
}

Node *build_squeeze(Graph *g, Node *x, AxisSet axes)
{
    Type shape = x->type;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1))
            continue;
        x = build_same_size(g, x, axis, 1);
        if (x->type.dims[axis] != 1)
            graph_fail_shapes(g, "cannot squeeze axis %d of %s", axis, type_text(g->cx, x->type));
        shape = type_without_axis(shape, axis);
    }
    return build_reshape(g, x, shape);
}

Node *build_with_rank(Graph *g, Node *x, int rank)
{
    if (rank < x->type.rank || rank > MAX_RANK)
        graph_fail_shapes(g, "cannot broadcast %s to %d axes", type_text(g->cx, x->type), rank);
    Type shape = {.rank = rank};
    for (int axis = 0, added = rank - x->type.rank; axis < rank; axis++)
        shape.dims[axis] = axis < added ? 1 : x->type.dims[axis - added];
    return build_reshape(g, x, shape);
}

Node *build_along_axis(Graph *g, Node *x, int rank, int axis)
{
    Type shape = {.rank = rank};
    axis = checked_axis(g, axis, rank);
    for (int i = 0; i < rank; i++)
        shape.dims[i] = i == axis ? type_elements(g->cx, x->type) : 1;
    return build_reshape(g, x, shape);
}

/* Transpose */

AxisOrder transpose_order(const Node *node)
{
    return *(const AxisOrder *)node->attributes;
}

static Type transpose_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_permuted(node->in[0]->type, transpose_order(node));
}

static Expr *transpose_element(Lowering *lw, const Node *node, Index at)
{
    Index source = at;
    for (int axis = 0; axis < at.rank; axis++)
        source.at[transpose_order(node).from[axis]] = at.at[axis];
    return lower_read(lw, node->in[0], source);
}

static bool transpose_view(Context *cx, const Node *node, Layout *layout)
{
    (void)cx;
    Layout source = *layout;
    for (int axis = 0; axis < node->type.rank; axis++)
        layout->strides[axis] = source.strides[transpose_order(node).from[axis]];
    return true;
}

static void transpose_describe(Text *text, const Node *node)
{
    for (int axis = 0; axis < node->type.rank; axis++)
        text_print(text, "%s%d", axis ? "," : "", transpose_order(node).from[axis]);
}

const Operator op_transpose = {
    .name = "transpose",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(AxisOrder),
    .infer = transpose_infer,
    .element = transpose_element,
    .access = access_once,
    .gradient = transpose_gradient,
    .view = transpose_view,
    .describe = transpose_describe,
};

Node *build_transpose(Graph *g, Node *x, AxisOrder order)
{
    int rank = x->type.rank;
    AxisOrder checked = {{0}};
    AxisSet seen = 0;
    for (int axis = 0; axis < rank; axis++) {
        checked.from[axis] = checked_axis(g, order.from[axis], rank);
        seen |= 1U << checked.from[axis];
    }
    if (seen != (1U << rank) - 1)
        graph_fail(g, "a permutation names an axis twice");
    if (order_equal(checked, order_identity(rank), rank))
        return x;
    return add_view(g, &op_transpose, x, x->type, &checked);
}

Node *build_move_axis(Graph *g, Node *x, int from, int to)
{
    int rank = x->type.rank;
    from = checked_axis(g, from, rank);
    return build_transpose(g, x, order_moving(rank, from, checked_axis(g, to, rank)));
}

/* Broadcast */

static Type broadcast_infer(Context *cx, const Node *node)
{
    Type from = node->in[0]->type, to = type_with_dtype(node->type, from.dtype);
    for (int axis = 0; axis < to.rank; axis++)
        if (from.dims[axis] != 1 && from.dims[axis] != to.dims[axis])
            fail_at(cx, node->origin, "cannot broadcast %s to %s", type_text(cx, from),
                    type_text(cx, to));
    return to;
}

static Expr *broadcast_element(Lowering *lw, const Node *node, Index at)
{
    return lower_read_broadcast(lw, node->in[0], at);
}

static bool broadcast_view(Context *cx, const Node *node, Layout *layout)
{
    (void)cx;
    for (int axis = 0; axis < node->type.rank; axis++)
        if (node->in[0]->type.dims[axis] == 1)
            layout->strides[axis] = 0;
    return true;
}

const Operator op_broadcast = {
    .name = "broadcast",
    .kind = KIND_MOVEMENT,
    .infer = broadcast_infer,
    .element = broadcast_element,
    .access = access_repeated,
    .gradient = broadcast_gradient,
    .view = broadcast_view,
};

Node *build_broadcast(Graph *g, Node *x, Type shape)
{
    x = build_with_rank(g, x, shape.rank);
    for (int axis = 0; axis < shape.rank; axis++)
        x = build_stretched(g, x, axis, shape.dims[axis]);
    return type_same_shape(x->type, shape) ? x : add_view(g, &op_broadcast, x, shape, NULL);
}

/* Repeats `times` over, the block of axes from `split` on. */
static Node *repeat_block(Graph *g, Node *x, int axis, int split, Size times)
{
    if (times == 1)
        return x;
    Type type = x->type;
    Type blocks = TYPE(type.dtype, type_extent(g->cx, type, 0, split), 1,
                       type_extent(g->cx, type, split, type.rank));
    Node *repeated =
        build_broadcast(g, build_reshape(g, x, blocks), type_with_dim(blocks, 1, times));
    return build_reshape(g, repeated,
                         type_with_dim(type, axis, size_multiply(g->cx, type.dims[axis], times)));
}

Node *build_tile_axis(Graph *g, Node *x, int axis, Size times)
{
    axis = checked_axis(g, axis, x->type.rank);
    return repeat_block(g, x, axis, axis, times);
}

Node *build_repeat_elements(Graph *g, Node *x, int axis, Size times)
{
    axis = checked_axis(g, axis, x->type.rank);
    return repeat_block(g, x, axis, axis + 1, times);
}

/* Slice */

const Slice *slice_of(const Node *node)
{
    return node->attributes;
}

static bool slice_varies(const Slice *slice, Type from, Type to, int axis)
{
    return size_varies(slice->start[axis]) || size_varies(slice->step[axis]) ||
           size_varies(from.dims[axis]) || size_varies(to.dims[axis]);
}

static Type slice_infer(Context *cx, const Node *node)
{
    Type from = node->in[0]->type, to = type_with_dtype(node->type, from.dtype);
    for (int axis = 0; axis < to.rank && type_count(to); axis++) {
        if (slice_varies(slice_of(node), from, to, axis))
            continue;
        int64_t first = slice_of(node)->start[axis], step = slice_of(node)->step[axis];
        bool inside = first >= 0 && first < from.dims[axis] && step >= -from.dims[axis] &&
                      step <= from.dims[axis];
        int64_t last = inside ? first + (to.dims[axis] - 1) * step : -1;
        if (last < 0 || last >= from.dims[axis])
            fail_at(cx, node->origin, "a slice leaves axis %d of %s", axis, type_text(cx, from));
    }
    return to;
}

static Expr *slice_element(Lowering *lw, const Node *node, Index at)
{
    const Slice *slice = slice_of(node);
    for (int axis = 0; axis < at.rank; axis++)
        at.at[axis] = index_affine(lw->cx, at.at[axis], slice->step[axis], slice->start[axis]);
    return lower_read(lw, node->in[0], at);
}

static bool slice_view(Context *cx, const Node *node, Layout *layout)
{
    for (int axis = 0; axis < node->type.rank; axis++) {
        Size stride = layout->strides[axis];
        layout->offset = size_affine(cx, slice_of(node)->start[axis], stride, layout->offset);
        layout->strides[axis] = size_multiply(cx, stride, slice_of(node)->step[axis]);
    }
    return true;
}

static void slice_describe(Text *text, const Node *node)
{
    describe_integers(text, "start", slice_of(node)->start, node->type.rank);
    describe_integers(text, "step", slice_of(node)->step, node->type.rank);
}

const Operator op_slice = {
    .name = "slice",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(Slice),
    .size_count = sizeof(Slice) / sizeof(Size),
    .infer = slice_infer,
    .element = slice_element,
    .access = access_once,
    .gradient = slice_gradient,
    .view = slice_view,
    .describe = slice_describe,
};

/* An empty slice may start just outside its axis. */
static void require_inside(Graph *g, const Slice *slice, Type from, Type to, int axis)
{
    Context *cx = g->cx;
    Size first = slice->start[axis], step = slice->step[axis];
    Size last = size_affine(cx, size_subtract(cx, to.dims[axis], 1), step, first);
    bool falls = size_range(cx, step).low < 0;
    const char *cause = format(cx, "a slice leaves axis %d of %s", axis, type_text(cx, from));
    graph_require_at_most(g, 0, falls ? last : first, cause);
    graph_require_at_most(g, size_add(cx, falls ? first : last, 1), from.dims[axis], cause);
}

Node *build_slice(Graph *g, Node *x, Slice slice, Type shape)
{
    if (shape.rank != x->type.rank)
        graph_fail(g, "a slice of %s has %d axes", type_text(g->cx, x->type), shape.rank);
    Slice plain = {0};
    bool whole = type_same_shape(x->type, shape);
    for (int axis = 0; axis < shape.rank; axis++) {
        plain.start[axis] = slice.start[axis];
        plain.step[axis] = shape.dims[axis] > 1 ? slice.step[axis] : 1;
        whole = whole && plain.start[axis] == 0 && plain.step[axis] == 1;
        if (slice_varies(&plain, x->type, shape, axis) && type_count(shape))
            require_inside(g, &plain, x->type, shape, axis);
    }
    return whole ? x : add_view(g, &op_slice, x, shape, &plain);
}

Node *build_slice_axis(Graph *g, Node *x, int axis, Size start, Size step, Size count)
{
    axis = checked_axis(g, axis, x->type.rank);
    Slice slice = {0};
    for (int i = 0; i < x->type.rank; i++)
        slice.step[i] = 1;
    slice.start[axis] = start;
    slice.step[axis] = step;
    return build_slice(g, x, slice, type_with_dim(x->type, axis, count));
}

Node *build_reverse(Graph *g, Node *x, int axis)
{
    Size size = x->type.dims[checked_axis(g, axis, x->type.rank)];
    return build_slice_axis(g, x, axis, size_subtract(g->cx, size, 1), -1, size);
}
