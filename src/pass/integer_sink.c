/* Rules that move a dequantize past the operator that reads it, which then works on integers. */
#include <math.h>

#include "graph/fold.h"
#include "graph/replaceable.h"
#include "op/integer_product.h"
#include "op/join.h"
#include "op/reduce.h"
#include "op/view.h"
#include "pass/integer_rules.h"

static Node *dequantized(Graph *g, Node *values, Quantization by)
{
    Node *scale = build_real(g, DTYPE_FLOAT32, by.scale);
    Node *zero = build_integer(g, values->type.dtype, by.zero_point);
    return build_dequantize(g, values, scale, build_replaceable(g, zero));
}

Node *sink_past_movement(Graph *g, Node *node)
{
    Quantization by;
    bool pads_zeros = node->op == &op_pad && constant_equals(node->in[1], 0);
    if (!(selects_elements(node) || pads_zeros) || !dequantizes_bytes(node->in[0], &by))
        return NULL;
    Node **in = duplicate(g->cx, node->in, (size_t)node->input_count * sizeof *in);
    in[0] = node->in[0]->in[0];
    if (pads_zeros)
        in[1] = build_integer(g, in[0]->type.dtype, by.zero_point);
    return dequantized(g, graph_add_like(g, node, in), by);
}

Node *sink_past_concat(Graph *g, Node *node)
{
    Quantization first, other;
    if (node->op != &op_concat || !dequantizes_bytes(node->in[0], &first))
        return NULL;
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        if (!dequantizes_bytes(node->in[i], &other) || !quantization_equal(first, other))
            return NULL;
        in[i] = node->in[i]->in[0];
        if (in[i]->type.dtype != in[0]->type.dtype)
            return NULL;
    }
    return dequantized(g, graph_add_like(g, node, in), first);
}

/* A constant as a list along `axis`, or NULL if it varies along any other. */
static Node *list_along(Graph *g, Node *x, int axis)
{
    Value value;
    bool is_list = constant_of(x) && type_count(x->type) == type_dim(x->type, axis);
    bool stays_list = is_list && type_count(x->type) > 1 && constant_is_replaceable(g->cx, x);
    if (!stays_list && constant_is_uniform(x, &value))
        return build_replaceable(g, build_filled(g, type_scalar(x->type.dtype), value));
    return is_list ? build_along_axis(g, x, 1, 0) : NULL;
}

/* The rules' data says whether the target wants these in bytes. Their sums must fit an int32. */
static bool may_multiply_activations(const Graph *g, const Node *product)
{
    Quantization by;
    return *(const bool *)g->rule_data && product->op == &op_matmul &&
           dequantizes_bytes(product->in[1], &by) &&
           size_bound(type_dim(product->in[0]->type, -1)) <= INT32_MAX / (UINT8_MAX * UINT8_MAX);
}

Node *sink_past_product(Graph *g, Node *node)
{
    Quantization by;
    bool convolves = node->op == &op_convolution;
    if (!(convolves || node->op == &op_matmul) || !dequantizes_bytes(node->in[0], &by))
        return NULL;
    const Node *stored = node->in[1];
    if (stored->op != &op_dequantize ||
        !(constant_of(stored->in[0]) || may_multiply_activations(g, node)) ||
        !type_same_shape(stored->type, stored->in[0]->type) ||
        !dtype_is_8_bit(stored->in[0]->type.dtype))
        return NULL;
    Quantized weights = {.values = stored->in[0]}, x = {.values = node->in[0]->in[0]};
    weights.scale = list_along(g, stored->in[1], convolves ? 0 : -1);
    weights.zero = list_along(g, stored->in[2], convolves ? 0 : -1);
    if (!weights.scale || !weights.zero)
        return NULL;
    x.zero = build_integer(g, x.values->type.dtype, by.zero_point);
    Node *sums = convolves ? build_integer_convolution(g, x, weights, *convolution_of(node))
                           : build_integer_matmul(g, x, weights);
    Node *scale = build_with(g, SCALAR_MULTIPLY, weights.scale, by.scale);
    return build_dequantize(g, sums, scale, build_like(g, sums, 0));
}

static bool is_unpadded(const Window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].before > 0 || window->axes[i].after > 0)
            return false;
    return true;
}

Node *as_integer_sums(Graph *g, const Node *node)
{
    Quantization by;
    bool pools = node->op == &op_pool && pool_of(node)->kind != POOL_MAXIMUM &&
                 is_unpadded(&pool_of(node)->window);
    bool reduces = node->op == &op_reduce && reduction_of(node)->combine == SCALAR_ADD;
    if (!(pools || reduces) || !dequantizes_bytes(node->in[0], &by))
        return NULL;
    Node *x = node->in[0]->in[0];
    Size terms = pools ? window_taps(&pool_of(node)->window)
                       : reduction_length(g->cx, x->type, reduction_of(node)->axes);
    if (size_varies(terms) || terms > INT32_MAX / UINT8_MAX)
        return NULL;
    Node *sums = pools ? build_pool(g, x, POOL_SUM, pool_of(node)->window)
                       : build_reduce(g, build_cast(g, x, DTYPE_INT32), SCALAR_ADD,
                                      reduction_of(node)->axes);
    bool averages = pools && pool_of(node)->kind == POOL_AVERAGE;
    return dequantized(
        g, sums,
        (Quantization){averages ? by.scale / (double)terms : by.scale, by.zero_point * terms});
}

/* An average waits for the quantize after it, which may let it stay an average of bytes. */
Node *sink_past_sum(Graph *g, Node *node)
{
    return node->op == &op_pool && pool_of(node)->kind != POOL_SUM ? NULL
                                                                   : as_integer_sums(g, node);
}

/* The value of an operand that has one for each channel at most, and is perhaps quantised. */
static Node *channel_constant(Graph *g, const Node *operand)
{
    bool is_known =
        constant_of(operand) || (operand->op == &op_dequantize && inputs_are_constant(operand));
    const Tensor *value = is_known ? fold_deeply(g, operand, NULL) : NULL;
    Node *constant = value ? build_constant(g, *value) : NULL;
    return constant && constant_is_per_channel(constant) ? constant : NULL;
}

Node *sink_past_scaling(Graph *g, Node *node)
{
    if (!(map_is(node, SCALAR_MULTIPLY) || map_is(node, SCALAR_DIVIDE)) ||
        !dequantizes_sums(node->in[0]) || !type_same_shape(node->type, node->in[0]->type))
        return NULL;
    const Node *sums = node->in[0];
    Node *factor = channel_constant(g, node->in[1]);
    Node *scale = factor ? build_binary(g, map_operation(node), sums->in[1], factor) : NULL;
    if (!scale || !constant_of(scale) ||
        !tensor_sizes_within(constant_of(scale), 0x1p-100, 0x1p100))
        return NULL;
    return build_dequantize(g, sums->in[0], scale, sums->in[2]);
}

Node *with_integer_bias(Graph *g, const Node *add, double slack)
{
    if (!map_is(add, SCALAR_ADD))
        return NULL;
    int side = !dequantizes_sums(add->in[0]);
    const Node *sums = add->in[side];
    if (!dequantizes_sums(sums) || !type_same_shape(sums->type, add->type) ||
        !constant_is_per_channel(sums->in[1]))
        return NULL;
    Node *bias = channel_constant(g, add->in[!side]);
    if (!bias)
        return NULL;
    Node *steps = build_unary(g, SCALAR_ROUND_EVEN, build_divide(g, bias, sums->in[1]));
    Node *error = build_subtract(g, build_multiply(g, steps, sums->in[1]), bias);
    for (int64_t i = 0; i < type_count(error->type); i++) {
        double size = fabs(tensor_real(constant_of(bias), i % type_count(bias->type)));
        if (!(fabs(tensor_real(constant_of(error), i)) <= slack + size * 1e-6))
            return NULL;
    }
    if (!tensor_sizes_within(constant_of(steps), 0, 0x1p30))
        return NULL;
    Node *biased = build_add(g, sums->in[0], build_cast(g, steps, DTYPE_INT32));
    return build_dequantize(g, biased, sums->in[1], sums->in[2]);
}

Node *sink_past_bias(Graph *g, Node *node)
{
    return with_integer_bias(g, node, 0);
}
