/* Rules that let attention's products read a cache where it lies. Exporters scale its keys and
 * repeat its heads first, which would copy all of it for every token. Both can be done to the other
 * operand instead, which is only as long as the new tokens. */
#include "pass/cached_operand.h"

#include <math.h>

#include "graph/replaceable.h"
#include "op/append.h"
#include "op/join.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

enum { MAX_VIEWS = 8 };

const Node *under_views(const Node *node)
{
    for (int count = 0; count < MAX_VIEWS && node->op->view; count++)
        node = node->in[0];
    return node;
}

/* No layer computes it that could take a scale for free. */
static bool lies_in_memory(const Node *node)
{
    return node->op == &op_append || node->op == &op_concat || node->op == &op_state ||
           node->op == &op_input;
}

Node *viewed_alike(Graph *g, const Node *top, const Node *old, Node *fresh)
{
    if (top == old)
        return fresh;
    Node *inner = viewed_alike(g, top->in[0], old, fresh);
    g->origin = top->origin;
    return graph_add_like(g, top, &inner);
}

/* Each term of the sums stays what it was. A factor this near 1 moves only an operand that is
 * already at an end of float32's range out of it. */
static bool is_movable_scale(const Node *node)
{
    Value scale;
    return (map_is(node, SCALAR_MULTIPLY) || map_is(node, SCALAR_DIVIDE)) &&
           node->type.dtype == DTYPE_FLOAT32 && type_same_shape(node->in[0]->type, node->type) &&
           constant_is_always_uniform(node->in[1], &scale) && fabs(scale.real) >= 0x1p-10 &&
           fabs(scale.real) <= 0x1p10;
}

Node *scale_other_operand(Graph *g, Node *node)
{
    if (node->op != &op_matmul || !type_varies(node->in[1]->type))
        return NULL;
    const Node *scaled = under_views(node->in[1]);
    if (!is_movable_scale(scaled) || !lies_in_memory(under_views(scaled->in[0])))
        return NULL;
    Node *in[2];
    in[1] = viewed_alike(g, node->in[1], scaled, scaled->in[0]);
    g->origin = scaled->origin;
    in[0] = build_with(g, map_operation(scaled), node->in[0],
                       tensor_real(constant_of(scaled->in[1]), 0));
    g->origin = node->origin;
    return graph_add_like(g, node, in);
}

Node *without_repeats(Graph *g, Node *x, int axis)
{
    const Node *broadcast = x->op == &op_reshape ? x->in[0] : x;
    if (broadcast->op != &op_broadcast || size_varies(x->type.dims[axis]))
        return NULL;
    Type from = broadcast->in[0]->type, to = broadcast->type;
    int repeated = 0;
    while (from.dims[repeated] == to.dims[repeated])
        repeated++;
    Size times = to.dims[repeated];
    if (size_varies(times) || x->type.dims[axis] % times ||
        !type_same_shape(type_with_dim(from, repeated, times), to) ||
        !size_always_equal(g->cx, type_extent(g->cx, to, repeated + 1, to.rank),
                           type_extent(g->cx, x->type, axis + 1, x->type.rank)))
        return NULL;
    g->origin = x->origin;
    return build_reshape(g, broadcast->in[0],
                         type_with_dim(x->type, axis, x->type.dims[axis] / times));
}

/* The heads of the left operand that share one of the right become further rows of one head. */
Node *group_shared_heads(Graph *g, Node *node)
{
    int rank = node->type.rank, heads = rank - 3;
    if (node->op != &op_matmul || heads < 0 || !type_varies(node->in[1]->type) ||
        node->in[0]->type.dims[heads] != node->in[1]->type.dims[heads])
        return NULL;
    Node *right = node->in[1];
    bool is_turned = right->op == &op_transpose;
    AxisOrder order = is_turned ? transpose_order(right) : order_identity(rank);
    Node *in[2];
    in[1] = without_repeats(g, is_turned ? right->in[0] : right, order.from[heads]);
    if (!in[1])
        return NULL;
    g->origin = right->origin;
    in[1] = build_transpose(g, in[1], order);
    g->origin = node->origin;
    Type left = node->in[0]->type;
    Size groups = in[1]->type.dims[heads];
    left.dims[heads + 1] = size_multiply(g->cx, left.dims[heads] / groups, left.dims[heads + 1]);
    left.dims[heads] = groups;
    in[0] = build_reshape(g, node->in[0], left);
    return build_reshape(g, graph_add_like(g, node, in), node->type);
}
