#include "op/join.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/lower.h"
#include "graph/print.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/view.h"

const Padding *padding_of(const Node *node)
{
    return node->attributes;
}

static Size padded_size(Context *cx, const Padding *padding, Type type, int axis)
{
    return size_add(cx, size_add(cx, padding->before[axis], type.dims[axis]), padding->after[axis]);
}

static Type pad_infer(Context *cx, const Node *node)
{
    Type type = node->in[0]->type;
    if (node->in[1]->type.dtype != type.dtype)
        fail_at(cx, node->origin, "cannot pad %s with a %s", type_text(cx, type),
                dtype_name(node->in[1]->type.dtype));
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = padded_size(cx, padding_of(node), type, axis);
    return type;
}

static Expr *pad_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    Expr *value = lower_variable(lw, "padded", lower_read(lw, node->in[1], (Index){0}));
    Expr *inside = expr_integer(cx, DTYPE_BOOL, 1);
    for (int axis = 0; axis < at.rank; axis++) {
        const Padding *padding = padding_of(node);
        if (!padding->before[axis] && !padding->after[axis])
            continue;
        at.at[axis] = index_affine(cx, at.at[axis], 1, size_subtract(cx, 0, padding->before[axis]));
        Expr *in_axis = index_inside(cx, at.at[axis], node->in[0]->type.dims[axis]);
        inside = expr_binary(cx, SCALAR_AND, inside, in_axis);
    }
    int level = lower_level(lw);
    if (!expr_is_integer(inside, 0)) {
        lower_if(lw, inside);
        lower_assign(lw, value, lower_read(lw, node->in[0], at));
    }
    lower_close_to(lw, level);
    return value;
}

static Access pad_access(const Node *node, int input)
{
    (void)node;
    return input == 0 ? ACCESS_ONCE : ACCESS_REPEATED;
}

static void pad_describe(Text *text, const Node *node)
{
    describe_integers(text, "before", padding_of(node)->before, node->type.rank);
    describe_integers(text, "after", padding_of(node)->after, node->type.rank);
}

const Operator op_pad = {
    .name = "pad",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(Padding),
    .size_count = sizeof(Padding) / sizeof(Size),
    .infer = pad_infer,
    .element = pad_element,
    .access = pad_access,
    .gradient = pad_gradient,
    .describe = pad_describe,
};

/* Does the cutting that negative amounts ask for, and leaves the amounts that remain. */
static Node *cut(Graph *g, Node *x, Padding *padding)
{
    Context *cx = g->cx;
    Padding remaining = {0};
    for (int axis = 0; axis < x->type.rank; axis++) {
        Size before = padding->before[axis], after = padding->after[axis];
        if (smaller(size_range(cx, before).low, size_range(cx, after).low) < -MAX_ELEMENTS ||
            larger(size_range(cx, before).high, size_range(cx, after).high) > MAX_ELEMENTS)
            graph_fail(g, "the padding of axis %d is too large", axis);
        int64_t cut_before = size_varies(before) ? 0 : larger(-before, 0);
        int64_t cut_after = size_varies(after) ? 0 : larger(-after, 0);
        Size kept = size_subtract(cx, x->type.dims[axis], cut_before + cut_after);
        /* A cut that is longer than the axis goes on into the other side's padding. */
        if (size_varies(kept) && size_range(cx, kept).low < 0) {
            remaining.before[axis] = before;
            remaining.after[axis] = after;
            continue;
        }
        bool is_fixed = !size_varies(kept) && !size_varies(before) && !size_varies(after);
        int64_t excess = is_fixed && larger(before, after) >= -kept ? larger(-kept, 0) : 0;
        x = build_slice_axis(g, x, axis, excess ? 0 : cut_before, 1, excess ? 0 : kept);
        remaining.before[axis] =
            is_fixed ? larger(before - excess, 0) : size_add(cx, before, cut_before);
        remaining.after[axis] =
            is_fixed ? larger(after - excess, 0) : size_add(cx, after, cut_after);
    }
    *padding = remaining;
    return x;
}

Node *build_pad(Graph *g, Node *x, Padding padding, Node *value)
{
    x = cut(g, x, &padding);
    Node *in[] = {x, build_reshape(g, value, type_scalar(x->type.dtype))};
    for (int axis = 0; axis < x->type.rank; axis++)
        if (padding.before[axis] || padding.after[axis])
            return graph_add(
                g, (Node){.op = &op_pad, .input_count = 2, .in = in, .attributes = &padding});
    return x;
}

/* The element that each position of the padded axis repeats. */
static Node *border_sources(Graph *g, Border border, Size before, Size size, Size padded)
{
    Context *cx = g->cx;
    Node *at = build_cast(g, build_iota(g, 1, 0, padded), DTYPE_INT64);
    at = build_with_size(g, SCALAR_SUBTRACT, at, before);
    if (border == BORDER_EDGE) {
        at = build_with_size(g, SCALAR_MINIMUM, at, size_subtract(cx, size, 1));
        return build_cast(g, build_with(g, SCALAR_MAXIMUM, at, 0), DTYPE_INT32);
    }
    Size period =
        border == BORDER_WRAP ? size : size_affine(cx, size, 2, border == BORDER_REFLECT ? -2 : 0);
    period = size_maximum(cx, period, 1);
    at = build_floor_remainder(g, at, build_size(g, DTYPE_INT64, period));
    Node *turn = build_size(g, DTYPE_INT64, size_subtract(cx, period, border == BORDER_SYMMETRIC));
    at =
        build_select(g, build_with_size(g, SCALAR_LESS, at, size), at, build_subtract(g, turn, at));
    return build_cast(g, at, DTYPE_INT32);
}

Node *build_pad_border(Graph *g, Node *x, Padding padding, Border border)
{
    x = cut(g, x, &padding);
    for (int axis = 0; axis < x->type.rank; axis++) {
        Size before = size_maximum(g->cx, padding.before[axis], 0);
        Size after = size_maximum(g->cx, padding.after[axis], 0);
        Size padded = padded_size(g->cx, &padding, x->type, axis);
        /* What is left to cut here depends on sizes that vary. */
        Size size = size_subtract(g->cx, padded, size_add(g->cx, before, after));
        x = build_slice_axis(g, x, axis, size_subtract(g->cx, before, padding.before[axis]), 1,
                             size);
        if (!before && !after)
            continue;
        if (size == 0)
            graph_fail(g, "axis %d is empty, so it has no border to repeat", axis);
        x = build_take(g, x, border_sources(g, border, before, size, padded), axis);
    }
    return x;
}

int concat_axis(const Node *node)
{
    return *(const int *)node->attributes;
}

static Type joined_type(Context *cx, const Origin *origin, Node *const *parts, int count, int axis)
{
    Type type = parts[0]->type;
    for (int i = 1; i < count; i++) {
        Type part = parts[i]->type;
        if (part.rank != type.rank || !type_equal(type_with_dim(part, axis, type.dims[axis]), type))
            fail_at(cx, origin, "cannot join %s and %s along axis %d",
                    type_text(cx, parts[0]->type), type_text(cx, part), axis);
        type.dims[axis] = size_add(cx, type.dims[axis], part.dims[axis]);
    }
    return type;
}

static Type concat_infer(Context *cx, const Node *node)
{
    return joined_type(cx, node->origin, node->in, node->input_count, concat_axis(node));
}

/* The axis whose every position has a piece of each part, or -1 to fill one part after another. */
static int row_axis(const Lowering *lw, const Node *node)
{
    int axis = 0;
    while (axis < concat_axis(node) && node->type.dims[axis] == 1)
        axis++;
    return lw->prefers_rows && axis < concat_axis(node) ? axis : -1;
}

static void concat_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    int axis = concat_axis(node), rows = row_axis(lw, node);
    Expr *row = rows < 0 ? NULL : lower_for_rows(lw, node->type.dims[rows]);
    int level = lower_level(lw);
    Size start = 0;
    for (int i = 0; i < node->input_count; i++) {
        const Node *part = node->in[i];
        /* A value that grows where it lies has its first part already. */
        if (i == 0 && lw->find_buffer(lw->owner, part) == result) {
            start = part->type.dims[axis];
            continue;
        }
        Index at = lower_for_each(lw, row ? type_with_dim(part->type, rows, 1) : part->type);
        lower_mark_independent(lw);
        at = row ? index_with(at, rows, row) : at;
        Index to = index_with(at, axis, index_affine(lw->cx, at.at[axis], 1, start));
        lower_store(lw, result, to, lower_read(lw, part, at));
        lower_close_to(lw, level);
        start = size_add(lw->cx, start, part->type.dims[axis]);
    }
}

static void concat_describe(Text *text, const Node *node)
{
    text_print(text, "axis=%d", concat_axis(node));
}

const Operator op_concat = {
    .name = "concat",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(int),
    .infer = concat_infer,
    .fill = concat_fill,
    .access = access_once,
    .gradient = concat_gradient,
    .describe = concat_describe,
};

static Node *const *agreeing_parts(Graph *g, Node *const *parts, int count, int axis)
{
    Type shape = parts[0]->type;
    for (int i = 1; i < count; i++)
        for (int other = 0; other < shape.rank && other < parts[i]->type.rank; other++)
            shape.dims[other] = agreed_size(shape.dims[other], parts[i]->type.dims[other]);
    Node **agreeing = NEW_ARRAY(g->cx, Node *, count);
    for (int i = 0; i < count; i++)
        agreeing[i] =
            build_same_shape(g, parts[i], type_with_dim(shape, axis, parts[i]->type.dims[axis]));
    return agreeing;
}

Node *build_concat(Graph *g, Node *const *parts, int count, int axis)
{
    if (count < 1)
        graph_fail(g, "there is nothing to join");
    axis = checked_axis(g, axis, parts[0]->type.rank);
    parts = agreeing_parts(g, parts, count, axis);
    (void)joined_type(g->cx, g->origin, parts, count, axis);
    LIST(Node *) filled = {0};
    for (int i = 0; i < count; i++)
        if (parts[i]->type.dims[axis])
            list_push(g->cx, &filled, parts[i]);
    if (filled.count < 2)
        return filled.count ? filled.items[0] : parts[0];
    return graph_add(g, (Node){.op = &op_concat,
                               .input_count = filled.count,
                               .in = filled.items,
                               .attributes = &axis});
}
