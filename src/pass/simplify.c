#include <float.h>
#include <math.h>

#include "graph/replaceable.h"
#include "graph/rewrite.h"
#include "graph/uses.h"
#include "op/join.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

Node *merge_transposes(Graph *g, Node *node)
{
    if (node->op != &op_transpose || node->in[0]->op != &op_transpose)
        return NULL;
    const Node *inner = node->in[0];
    return build_transpose(
        g, inner->in[0],
        order_compose(transpose_order(inner), transpose_order(node), node->type.rank));
}

Node *merge_reshapes(Graph *g, Node *node)
{
    if (node->op != &op_reshape || node->in[0]->op != &op_reshape)
        return NULL;
    return build_reshape(g, node->in[0]->in[0], node->type);
}

/* A transpose that only moves axes of size 1 moves no element. */
static Node *transpose_as_reshape(Graph *g, Node *node)
{
    if (node->op != &op_transpose)
        return NULL;
    Layout layout = layout_dense(g->cx, node->in[0]->type);
    node->op->view(g->cx, node, &layout);
    return layout_is_dense(g->cx, layout, node->type) ? build_reshape(g, node->in[0], node->type)
                                                      : NULL;
}

static bool only_adds(Size amount)
{
    return !size_varies(amount) && amount >= 0;
}

/* A channels-first input may be padded before it is transposed. */
static Node *pad_into_convolution(Graph *g, Node *node)
{
    if (node->op != &op_convolution)
        return NULL;
    const Node *image = node->in[0];
    const Node *pad = image->op == &op_transpose ? image->in[0] : image;
    if (pad->op != &op_pad)
        return NULL;
    int last = node->type.rank - 1;
    AxisOrder order = pad == image ? order_moving(last + 1, 0, 0) : transpose_order(image);
    Padding padding = {0};
    for (int axis = 0; axis <= last; axis++) {
        padding.before[axis] = padding_of(pad)->before[order.from[axis]];
        padding.after[axis] = padding_of(pad)->after[order.from[axis]];
    }
    Convolution convolution = *convolution_of(node);
    if (!constant_equals(pad->in[1], (double)convolution.input_zero) || padding.before[0] ||
        padding.after[0] || padding.before[last] || padding.after[last])
        return NULL;
    for (int i = 0; i < convolution.window.rank; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        if (axis->spread != 1 || !only_adds(padding.before[1 + i]) ||
            !only_adds(padding.after[1 + i]))
            return NULL;
        axis->before = size_add(g->cx, axis->before, padding.before[1 + i]);
        axis->after = size_add(g->cx, axis->after, padding.after[1 + i]);
    }
    const Origin *origin = g->origin;
    g->origin = image->origin;
    Node *unpadded = build_transpose(g, pad->in[0], order);
    g->origin = origin;
    graph_absorb(g, pad);
    return build_convolution(g, unpadded, node->in[1], convolution);
}

/* A 1-D convolution arrives as a 2-D one, with an added axis between it and its padding. */
static Node *pad_after_reshape(Graph *g, Node *node)
{
    if (node->op != &op_reshape || node->in[0]->op != &op_pad)
        return NULL;
    const Node *pad = node->in[0];
    Type shape = node->type;
    Padding padding = {0};
    int to = 0;
    for (int from = 0; from < pad->type.rank; from++, to++) {
        while (to < shape.rank && shape.dims[to] == 1 && pad->type.dims[from] != 1)
            to++;
        if (to == shape.rank || shape.dims[to] != pad->type.dims[from])
            return NULL;
        shape.dims[to] = pad->in[0]->type.dims[from];
        padding.before[to] = padding_of(pad)->before[from];
        padding.after[to] = padding_of(pad)->after[from];
    }
    g->origin = pad->origin;
    return build_pad(g, build_reshape(g, pad->in[0], shape), padding, pad->in[1]);
}

Node *constant_to_the_right(Graph *g, Node *node)
{
    bool commutes = map_is(node, SCALAR_ADD) || map_is(node, SCALAR_MULTIPLY) ||
                    map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM);
    if (!commutes || !constant_of(node->in[0]) || constant_of(node->in[1]))
        return NULL;
    return build_binary(g, map_operation(node), node->in[1], node->in[0]);
}

/* The parts' own kernels clamp for free, and can then write straight into the whole. */
static Node *clamp_before_concat(Graph *g, Node *node)
{
    if (!(map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM)) ||
        node->in[0]->op != &op_concat || type_count(node->in[1]->type) != 1)
        return NULL;
    const Node *concat = node->in[0];
    Node **parts = NEW_ARRAY(g->cx, Node *, concat->input_count);
    for (int i = 0; i < concat->input_count; i++)
        parts[i] = build_binary(g, map_operation(node), concat->in[i], node->in[1]);
    g->origin = concat->origin;
    return graph_add_like(g, concat, parts);
}

/* A call of pow would keep the loop around it from vectorising. */
static Node *expand_small_power(Graph *g, Node *node)
{
    if (!map_is(node, SCALAR_POWER) || !type_same_shape(node->in[0]->type, node->type))
        return NULL;
    Node *x = node->in[0];
    if (constant_equals(node->in[1], 2))
        return build_multiply(g, x, x);
    if (constant_equals(node->in[1], 3))
        return build_multiply(g, build_multiply(g, x, x), x);
    return NULL;
}

/* product * scale + bias, where the scale and bias are constants for each channel and either may
 * be absent. Kernels multiply the scale into the weights as they pack them. */
typedef struct {
    Node *product, *scale, *bias;
} Affine;

static bool has_channel_constant(const Node *node, ScalarOp op)
{
    return map_is(node, op) && type_same_shape(node->in[0]->type, node->type) &&
           constant_is_per_channel(node->in[1]);
}

static bool as_affine(Node *node, Affine *affine)
{
    *affine = (Affine){.product = node};
    if (has_channel_constant(affine->product, SCALAR_ADD))
        *affine = (Affine){affine->product->in[0], NULL, affine->product->in[1]};
    if (has_channel_constant(affine->product, SCALAR_MULTIPLY))
        *affine = (Affine){affine->product->in[0], affine->product->in[1], affine->bias};
    return is_product(affine->product);
}

/* -0 + 0 is 0, which a later division can tell from -0. The sign of a sum of zero is open anyway.
 */
static bool adds_nothing(Node *node)
{
    bool adds = map_is(node, SCALAR_ADD);
    Value zero;
    if (!(adds || map_is(node, SCALAR_SUBTRACT)) || !constant_equals(node->in[1], 0) ||
        !constant_is_uniform(node->in[1], &zero))
        return false;
    return !dtype_is_float(node->type.dtype) || adds == (signbit(zero.real) != 0) ||
           as_affine(node->in[0], &(Affine){0});
}

static Node *drop_identity(Graph *g, Node *node)
{
    bool scales =
        map_is(node, SCALAR_MULTIPLY) || map_is(node, SCALAR_DIVIDE) || map_is(node, SCALAR_POWER);
    if ((scales ? constant_equals(node->in[1], 1) : adds_nothing(node)) &&
        !constant_is_replaceable(g->cx, node->in[1]))
        return build_broadcast(g, node->in[0], node->type);
    Value condition;
    if (map_is(node, SCALAR_SELECT) && constant_is_uniform(node->in[0], &condition))
        return build_broadcast(g, node->in[condition.integer ? 1 : 2], node->type);
    return NULL;
}

static double channel_size(const Node *constant, int64_t channel)
{
    return fabs(tensor_real(constant_of(constant), channel % type_count(constant->type)));
}

/* Whether `merged` is next to nothing beside `before`. A few channels may be so by chance. */
static bool nearly_cancels(const Node *before, const Node *merged)
{
    for (int64_t i = 0; i < type_count(merged->type); i++)
        if (channel_size(merged, i) > channel_size(before, i) / 1024)
            return false;
    return !constant_equals(before, 0);
}

static bool underflows(const Node *before, const Node *operand, const Node *merged)
{
    for (int64_t i = 0; i < type_count(merged->type); i++)
        if (channel_size(merged, i) < FLT_MIN && channel_size(before, i) != 0 &&
            channel_size(operand, i) != 0)
            return true;
    return false;
}

/* These two return false where the merged constants would give another result. */
static bool merge_bias(Graph *g, Affine *affine, ScalarOp op, Node *operand)
{
    Node *before = affine->bias;
    affine->bias = build_binary(g, op, before ? before : build_like(g, operand, 0), operand);
    return !before || !dtype_is_float(operand->type.dtype) ||
           (is_small_bias(before) && is_small_bias(affine->bias) &&
            !nearly_cancels(before, affine->bias));
}

static bool merge_scale(Graph *g, Affine *affine, ScalarOp op, Node *operand)
{
    Node *before = affine->scale ? affine->scale : build_like(g, operand, 1);
    if (!dtype_is_float(operand->type.dtype) || !is_moderate(before) ||
        (affine->bias && !is_small_bias(affine->bias)))
        return false;
    affine->scale = build_binary(g, op, before, operand);
    affine->bias = affine->bias ? build_binary(g, op, affine->bias, operand) : NULL;
    return is_moderate(affine->scale) && !underflows(before, operand, affine->scale) &&
           (!affine->bias || is_moderate(affine->bias));
}

typedef struct {
    Rule *const *rules;
    const Uses *uses;
    bool operand_is_shared; /* of the node that is being copied */
} Simplifying;

/* Not where others read the operand too, as in GELU: the product would then have two readers, and
 * its kernel could take the bias of neither. */
static Node *gather_affine(Graph *g, Node *node)
{
    Affine affine;
    if (((const Simplifying *)g->rule_data)->operand_is_shared || node->op != &op_map ||
        node->input_count != 2 || as_affine(node, &affine) ||
        !has_channel_constant(node, map_operation(node)) || !as_affine(node->in[0], &affine))
        return NULL;
    ScalarOp op = map_operation(node);
    bool shifts = op == SCALAR_ADD || op == SCALAR_SUBTRACT;
    bool scales = op == SCALAR_MULTIPLY || op == SCALAR_DIVIDE;
    if (!(shifts && merge_bias(g, &affine, op, node->in[1])) &&
        !(scales && merge_scale(g, &affine, op, node->in[1])))
        return NULL;
    for (const Node *merged = node->in[0]; merged != affine.product; merged = merged->in[0])
        graph_absorb(g, merged);
    Node *scaled = affine.scale ? build_multiply(g, affine.product, affine.scale) : affine.product;
    return affine.bias ? build_add(g, scaled, affine.bias) : scaled;
}

/* Leaves the node to the rules, and tells them what they cannot see. */
static Node *note_readers(Graph *g, const Node *node, Node *const *copies, void *data)
{
    Simplifying *job = data;
    job->operand_is_shared = false;
    for (int i = 0; i < node->input_count; i++)
        job->operand_is_shared |=
            !constant_of(copies[node->in[i]->id]) && job->uses[node->in[i]->id].count > 1;
    g->rules = job->rules;
    g->rule_data = job;
    return NULL;
}

Graph *pass_simplify(const Graph *graph)
{
    static Rule *const rules[] = {merge_transposes,     merge_reshapes,
                                  transpose_as_reshape, merge_transposes_around_reshape,
                                  pad_after_reshape,    pad_into_convolution,
                                  split_into_phases,    constant_to_the_right,
                                  drop_identity,        last_row_as_carried,
                                  clamp_before_concat,  expand_small_power,
                                  gather_affine,        scale_other_operand,
                                  group_shared_heads,   NULL};
    return graph_replace(graph, note_readers, &(Simplifying){rules, graph_find_uses(graph), false});
}
