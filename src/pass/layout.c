#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/product.h"
#include "op/quantize.h"
#include "op/reduce.h"
#include "op/view.h"
#include "pass/pass.h"

static bool is_elementwise(const Node *node)
{
    return node->op->access == access_elementwise;
}

enum { EPILOGUE_REACH = 16 };

/* Whether `node` is a product, or a short elementwise chain after one. */
static bool follows_product(const Node *node, int reach)
{
    if (is_product(node))
        return true;
    for (int i = 0; reach && is_elementwise(node) && i < node->input_count; i++)
        if (type_same_shape(node->in[i]->type, node->type))
            return follows_product(node->in[i], reach - 1);
    return false;
}

/* Its other inputs may have just been wrapped in the opposite movement, which must stay there. */
static Node *add_settled(Graph *g, const Node *like, Node *const *in)
{
    Rule *const *rules = g->rules;
    g->rules = NULL;
    Node *node = graph_add_like(g, like, in);
    g->rules = rules;
    return node;
}

static Node *untransposed(Graph *g, Node *x, AxisOrder order)
{
    int rank = x->type.rank;
    if (x->op == &op_iota)
        return build_iota(g, rank, order.from[iota_axis(x)], type_elements(g->cx, x->type));
    return build_transpose(g, x, order_inverse(order, rank));
}

static bool is_transposed(const Node *node, AxisOrder order)
{
    return node->op == &op_transpose && order_equal(transpose_order(node), order, node->type.rank);
}

static bool counts_as_large(const Node *node, const Node *input)
{
    return !constant_of(input) &&
           (node->op == &op_concat || type_same_shape(input->type, node->type));
}

/* The transpose to move past an operator with several inputs. Those that lack it get the opposite
 * one, which is only worth it to keep an image channels-last. */
static bool choose_order(const Node *node, AxisOrder *order)
{
    int rank = node->type.rank, first = 0;
    while (first < node->input_count &&
           !(counts_as_large(node, node->in[first]) && node->in[first]->op == &op_transpose))
        first++;
    if (first == node->input_count)
        return false;
    *order = transpose_order(node->in[first]);
    bool is_image = rank > 3 || follows_product(node->in[first]->in[0], EPILOGUE_REACH);
    if (rank > 2 && is_image && order_equal(*order, order_moving(rank, -1, 1), rank))
        return true;
    for (int i = 0; i < node->input_count; i++)
        if (counts_as_large(node, node->in[i]) && !is_transposed(node->in[i], *order))
            return false;
    return true;
}

/* The transpose goes on standing for the operator that made it. */
static Node *transposed_again(Graph *g, const Node *passed, Node *x, AxisOrder order)
{
    for (int i = passed->input_count - 1; i >= 0; i--)
        if (is_transposed(passed->in[i], order))
            g->origin = passed->in[i]->origin;
    return build_transpose(g, x, order);
}

static Node *sink_past_many(Graph *g, Node *node)
{
    AxisOrder order;
    if (!(is_elementwise(node) || node->op == &op_concat) || !choose_order(node, &order))
        return NULL;
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = untransposed(g, node->in[i], order);
    Node like = *node;
    if (node->op == &op_concat)
        like.attributes = &order.from[concat_axis(node)];
    return transposed_again(g, node, add_settled(g, &like, in), order);
}

static void unpermute(int64_t *to, const int64_t *from, AxisOrder order, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        to[order.from[axis]] = from[axis];
}

/* The same operation on `x`, whose axes are in the order before the transpose; or NULL. */
static Node *before_transpose(Graph *g, const Node *node, Node *x, AxisOrder order)
{
    int rank = x->type.rank;
    Type shape = type_permuted(node->type, order_inverse(order, rank));
    if (node->op == &op_reduce) {
        AxisSet axes = 0;
        for (int axis = 0; axis < rank; axis++)
            axes |= (reduction_of(node)->axes >> axis & 1) << order.from[axis];
        return build_reduce(g, x, reduction_of(node)->combine, axes);
    }
    if (node->op == &op_pad) {
        Padding padding = {0};
        unpermute(padding.before, padding_of(node)->before, order, rank);
        unpermute(padding.after, padding_of(node)->after, order, rank);
        return build_pad(g, x, padding, node->in[1]);
    }
    if (node->op == &op_slice) {
        Slice slice = {0};
        unpermute(slice.start, slice_of(node)->start, order, rank);
        unpermute(slice.step, slice_of(node)->step, order, rank);
        return build_slice(g, x, slice, shape);
    }
    if (node->op == &op_gather) {
        Node *indices[MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            indices[order.from[axis]] = untransposed(g, node->in[1 + axis], order);
        return build_gather(g, x, indices);
    }
    if (node->op == &op_same_size)
        return build_same_shape(g, x, shape);
    return node->op == &op_broadcast ? build_broadcast(g, x, shape) : NULL;
}

static Node *sink_past_one(Graph *g, Node *node)
{
    if (!node->input_count || node->in[0]->op != &op_transpose ||
        node->type.rank != node->in[0]->type.rank)
        return NULL;
    AxisOrder order = transpose_order(node->in[0]);
    Node *moved = before_transpose(g, node, node->in[0]->in[0], order);
    return moved ? transposed_again(g, node, moved, order) : NULL;
}

static Node *unreshaped(Graph *g, Node *x, Type from, Type to)
{
    if (type_same_shape(x->type, to))
        return build_reshape(g, x, from);
    Size count = type_elements(g->cx, x->type);
    bool is_row = count == type_dim(x->type, -1) && count == type_dim(from, -1);
    return count == 1 || is_row ? build_along_axis(g, x, from.rank, -1) : NULL;
}

/* A reshape between a product and its bias or activation would keep them from fusing. */
static Node *sink_reshape(Graph *g, Node *node)
{
    for (int i = 0; is_elementwise(node) && node->type.rank && i < node->input_count; i++) {
        const Node *reshape = node->in[i];
        if (reshape->op != &op_reshape || !type_same_shape(reshape->type, node->type) ||
            !follows_product(reshape->in[0], EPILOGUE_REACH))
            continue;
        Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
        for (int j = 0; j < node->input_count; j++) {
            in[j] = unreshaped(g, node->in[j], reshape->in[0]->type, node->type);
            if (!in[j])
                return NULL;
        }
        return build_reshape(g, add_settled(g, node, in), node->type);
    }
    return NULL;
}

/* Picking one position along an axis, as x[:, 0] is exported, only changes addresses. */
static Node *gather_as_slice(Graph *g, Node *node)
{
    if (node->op != &op_gather)
        return NULL;
    Type data = node->in[0]->type, shape = data;
    Slice slice = {0};
    for (int axis = 0, previous = -1; axis < data.rank; axis++) {
        const Node *index = node->in[1 + axis];
        slice.step[axis] = 1;
        shape.dims[axis] = type_elements(g->cx, index->type);
        if (index->op == &op_iota && iota_axis(index) > previous &&
            size_always_at_most(g->cx, shape.dims[axis], data.dims[axis])) {
            previous = iota_axis(index);
            continue;
        }
        if (!constant_of(index) || shape.dims[axis] != 1 || size_varies(data.dims[axis]))
            return NULL;
        int64_t at =
            clamped(tensor_integer(constant_of(index), 0), -data.dims[axis], data.dims[axis] - 1);
        slice.start[axis] = at < 0 ? at + data.dims[axis] : at;
    }
    return build_reshape(g, build_slice(g, node->in[0], slice, shape), node->type);
}

/* Cuts a constant down to size 1 along the axes where it only repeats. */
static Node *without_repeats(Graph *g, Node *x)
{
    return constant_of(x) ? build_constant(g, tensor_distinct(constant_of(x))) : x;
}

/* Quantised weights move instead of their dequantised copy, so that they meet their operator. */
static Node *move_quantized_weights(Graph *g, Node *node)
{
    if (node->op == &op_quantize && inputs_are_constant(node))
        return node->op->decompose(g, node, node->in);
    if (!node->op->view || node->varies || node->in[0]->op != &op_dequantize ||
        !inputs_are_constant(node->in[0]))
        return NULL;
    const Node *weights = node->in[0];
    Node *in[3];
    for (int i = 0; i < COUNT(in); i++) {
        Node *full = build_broadcast(g, weights->in[i], weights->type);
        in[i] = graph_add_like(g, node, &full);
        in[i] = i ? without_repeats(g, in[i]) : in[i];
    }
    return graph_add_like(g, weights, in);
}

Graph *pass_layout(const Graph *graph)
{
    static Rule *const rules[] = {merge_transposes,
                                  merge_reshapes,
                                  gather_as_slice,
                                  move_quantized_weights,
                                  sink_past_many,
                                  sink_past_one,
                                  sink_transpose_past_reshape,
                                  sink_reshape,
                                  NULL};
    return graph_rewrite(graph, rules, NULL);
}
