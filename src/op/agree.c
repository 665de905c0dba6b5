#include "op/agree.h"

#include "graph/lower.h"
#include "op/view.h"

static Type same_size_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_with_dtype(node->type, node->in[0]->type.dtype);
}

static Expr *same_size_element(Lowering *lw, const Node *node, Index at)
{
    return lower_read_broadcast(lw, node->in[0], at);
}

static bool same_size_view(Context *cx, const Node *node, Layout *layout)
{
    (void)layout_stay_dense(cx, layout, node->in[0]->type, node->type);
    return true;
}

const Operator op_same_size = {
    .name = "same_size",
    .kind = KIND_MOVEMENT,
    .infer = same_size_infer,
    .element = same_size_element,
    .access = access_once,
    .view = same_size_view,
};

Size agreed_size(Size a, Size b)
{
    return size_varies(a) && (!size_varies(b) || size_bound(b) < size_bound(a)) ? b : a;
}

Node *build_same_shape(Graph *g, Node *x, Type shape)
{
    if (x->type.rank != shape.rank)
        return x;
    for (int axis = 0; axis < shape.rank; axis++)
        if (size_varies(x->type.dims[axis]) || size_varies(shape.dims[axis]))
            graph_require_equal(g, x->type.dims[axis], shape.dims[axis], NULL);
        else
            shape.dims[axis] = x->type.dims[axis];
    if (x->op == &op_same_size && !type_same_shape(x->type, shape))
        x = x->in[0];
    if (type_same_shape(x->type, shape))
        return x;
    return graph_add(g, (Node){.op = &op_same_size, .type = shape, .input_count = 1, .in = &x});
}

Node *build_same_size(Graph *g, Node *x, int axis, Size size)
{
    return build_same_shape(g, x, type_with_dim(x->type, axis, size));
}

const Node *without_size_checks(const Node *node)
{
    while (node->op == &op_same_size)
        node = node->in[0];
    return node;
}

/* Whether, in some run, `own` is 1 and `other` is not. */
static bool may_stretch(Context *cx, Size own, Size other)
{
    Size other_is_more = size_subtract(cx, 1, size_is_equal(cx, other, 1));
    return !size_always_equal(cx, own, other) &&
           size_multiply(cx, size_is_equal(cx, own, 1), other_is_more) != 0;
}

/* Without this memory, a mask that every layer adds would make a longer formula each time. */
bool is_broadcast_of(const Graph *g, Size size, Size part)
{
    const Size *parts = table_get(&g->broadcasts, &size, sizeof size);
    return size == part ||
           (parts && (is_broadcast_of(g, parts[0], part) || is_broadcast_of(g, parts[1], part)));
}

/* A selection would be a sum of three terms, and those of a tensor's axes multiply. */
static Size greater_unless_empty(Context *cx, Size a, Size b)
{
    Size greater = size_maximum(cx, a, b), any = size_minimum(cx, size_minimum(cx, a, b), 1);
    return size_minimum(cx, greater, size_multiply(cx, any, size_bound(greater)));
}

Size broadcast_size(Graph *g, Size a, Size b)
{
    Context *cx = g->cx;
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    if (!size_varies(a) || !size_varies(b))
        return agreed_size(a, b);
    if (is_broadcast_of(g, a, b) || !may_stretch(cx, a, b))
        return a;
    if (is_broadcast_of(g, b, a) || !may_stretch(cx, b, a))
        return b;
    const Size parts[] = {a, b};
    Size both = greater_unless_empty(cx, a, b);
    if (!is_broadcast_of(g, a, both) && !is_broadcast_of(g, b, both))
        table_put(cx, &g->broadcasts, &both, sizeof both, duplicate(cx, parts, sizeof parts));
    return both;
}

Node *build_stretched(Graph *g, Node *x, int axis, Size size)
{
    Context *cx = g->cx;
    Size own = x->type.dims[axis];
    if (own == size || own == 1)
        return x;
    if (!may_stretch(cx, own, size))
        return build_same_size(g, x, axis, size);
    Size repeats = size_is_equal(cx, own, 1);
    graph_require_at_most(g, 1, size_add(cx, repeats, size_is_equal(cx, own, size)),
                          format(cx, "the sizes %s and %s do not broadcast", size_text(cx, own),
                                 size_text(cx, size)));
    return build_slice_axis(g, x, axis, 0, size_subtract(cx, 1, repeats), size);
}

void agree_to_broadcast(Graph *g, Node **nodes, int count, int axes)
{
    for (int axis = 0; g->cx->sizes && axis < axes; axis++) {
        Size size = 1;
        for (int i = 0; i < count; i++)
            size = broadcast_size(g, size, nodes[i]->type.dims[axis]);
        for (int i = 0; i < count; i++)
            nodes[i] = build_stretched(g, nodes[i], axis, size);
    }
}
