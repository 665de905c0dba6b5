/* Rules that move a quantize before the operator that it reads, or end its journey there. */
#include <math.h>

#include "base/integer.h"
#include "graph/fold.h"
#include "graph/replaceable.h"
#include "op/join.h"
#include "op/view.h"
#include "pass/integer_rules.h"

/* How many nodes a rule looks at behind a quantize. It bounds the depth of recursion too. */
enum { REACH = 256 };

static bool quantizes(const Node *node, Quantization *to)
{
    return converts_whole(node, &op_quantize, to) && dtype_size(node->type.dtype) == 1 &&
           node->in[0]->type.dtype == DTYPE_FLOAT32;
}

/* What `quantize` does, done to `x`. */
static Node *quantized_like(Graph *g, const Node *quantize, Node *x)
{
    Quantization to = {0};
    (void)quantizes(quantize, &to);
    g->origin = quantize->origin;
    Node *scale = build_real(g, DTYPE_FLOAT32, to.scale);
    Node *zero = build_integer(g, quantize->type.dtype, to.zero_point);
    Node *result = build_quantize(g, x, scale, zero, SCALAR_ROUND_EVEN);
    const Tensor *value = constant_of(x) ? fold_deeply(g, result, NULL) : NULL;
    return value ? build_constant(g, *value) : result;
}

/* Whether `quantize` would only undo `dequantize`. */
static bool undoes(const Node *quantize, Quantization to, const Node *dequantize)
{
    Quantization from;
    return dequantizes_bytes(dequantize, &from) && quantization_equal(from, to) &&
           dequantize->in[0]->type.dtype == quantize->type.dtype;
}

static Node *requantized(Graph *g, const Node *sums, DType dtype, Quantization to)
{
    Node *values = sums->in[0];
    if (!constant_always_equals(g->cx, sums->in[2], 0))
        values = build_subtract(g, values, sums->in[2]);
    Node *scale = build_with(g, SCALAR_DIVIDE, sums->in[1], to.scale);
    return build_requantize_float(g, values, scale, narrowing_to(dtype, to.zero_point));
}

static Node *as_rescaled_add(Graph *g, const Node *sum, DType dtype, Quantization to)
{
    enum { HEADROOM = 20 };
    Quantization from[2];
    for (int i = 0; i < 2; i++)
        if (!dequantizes_bytes(sum->in[i], &from[i]) || sum->in[i]->in[0]->type.dtype != dtype)
            return NULL;
    double common = 2 * fmax(from[0].scale, from[1].scale);
    double output = common / ldexp(to.scale, HEADROOM);
    if (output >= 1)
        return NULL;
    RescaledAdd add = {
        .to = narrowing_to(dtype, to.zero_point),
        .zeros = {from[0].zero_point, from[1].zero_point},
        .headroom = HEADROOM,
        .subtract = map_is(sum, SCALAR_SUBTRACT),
        .scales = {fixed_scale(from[0].scale / common), fixed_scale(from[1].scale / common)},
        .output_scale = fixed_scale(output),
    };
    graph_absorb(g, sum);
    return build_rescaled_add(g, sum->in[0]->in[0], sum->in[1]->in[0], add);
}

static Node *as_integer_average(Graph *g, const Node *quantize, Quantization to)
{
    const Node *pool = quantize->in[0];
    g->origin = pool->origin;
    if (undoes(quantize, to, pool->in[0]))
        return graph_add_like(g, pool, pool->in[0]->in);
    Node *sums = as_integer_sums(g, pool);
    return sums ? quantized_like(g, quantize, sums) : NULL;
}

/* Whether `node` is an elementwise function of one tensor of dequantised bytes, which it gives. */
static bool is_function_of_bytes(const Node *node, const Node **source, int *reach)
{
    Quantization unused;
    if (constant_of(node))
        return type_count(node->type) == 1;
    if (dequantizes_bytes(node, &unused)) {
        *source = *source ? *source : node;
        return *source == node;
    }
    for (int i = 0; node->op == &op_map && i < node->input_count; i++)
        if (--*reach < 0 || !is_function_of_bytes(node->in[i], source, reach))
            return false;
    return node->op == &op_map;
}

/* That function's value for each of the 256 bytes. */
static Node *tabulate(Graph *g, Node *node)
{
    if (constant_of(node))
        return build_along_axis(g, node, 1, 0);
    Quantization from;
    if (dequantizes_bytes(node, &from)) {
        int64_t first = dtype_range(node->in[0]->type.dtype).low - from.zero_point;
        Node *steps = build_with(g, SCALAR_ADD, build_iota(g, 1, 0, 256), (double)first);
        return build_with(g, SCALAR_MULTIPLY, build_cast(g, steps, DTYPE_FLOAT32), from.scale);
    }
    Node *in[MAX_SCALAR_ARITY];
    for (int i = 0; i < node->input_count; i++)
        in[i] = tabulate(g, node->in[i]);
    return graph_add_like(g, node, in);
}

static bool is_clamp(const Node *node)
{
    Value bound;
    return (map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM)) &&
           type_same_shape(node->type, node->in[0]->type) &&
           constant_is_uniform(node->in[1], &bound) && !isnan(value_real(bound, node->type.dtype));
}

static Node *as_lookup(Graph *g, const Node *quantize)
{
    Node *function = quantize->in[0];
    const Node *source = NULL;
    int reach = REACH;
    if (function->op != &op_map || is_clamp(function) ||
        !is_function_of_bytes(function, &source, &reach) || !source)
        return NULL;
    Node *table = quantized_like(g, quantize, tabulate(g, function));
    graph_absorb(g, function);
    return build_lookup(g, source->in[0], table);
}

Node *meet_dequantize(Graph *g, Node *node)
{
    Quantization to;
    if (!quantizes(node, &to))
        return NULL;
    const Node *real = node->in[0];
    if (undoes(node, to, real))
        return real->in[0];
    if (real->op == &op_pool && pool_of(real)->kind == POOL_AVERAGE)
        return as_integer_average(g, node, to);
    const Node *sums = dequantizes_sums(real) ? real : with_integer_bias(g, real, to.scale / 64);
    if (sums) {
        graph_absorb(g, real);
        return requantized(g, sums, node->type.dtype, to);
    }
    bool adds = map_is(real, SCALAR_ADD) || map_is(real, SCALAR_SUBTRACT);
    Node *sum = adds ? as_rescaled_add(g, real, node->type.dtype, to) : NULL;
    return sum ? sum : as_lookup(g, node);
}

/* How many leading inputs a quantize of the result would move to. A slice or a gather would make
 * it convert elements that nothing reads. */
static int raised_inputs(const Node *node)
{
    if (node->op == &op_concat || is_clamp(node))
        return node->input_count;
    bool keeps_all = node->op == &op_reshape || node->op == &op_transpose;
    return keeps_all || (node->op == &op_pool && selects_elements(node));
}

static bool is_short_rise(const Node *node, int *reach)
{
    for (int i = 0, count = raised_inputs(node); i < count; i++)
        if (--*reach < 0 || !is_short_rise(node->in[i], reach))
            return false;
    return true;
}

/* One part of a concatenation may have the whole's scale by chance, if it has the widest range. So
 * where weights can be replaced, every part goes through a table. */
static Node *quantized_part(Graph *g, const Node *quantize, Node *part)
{
    Quantization from;
    if (!g->cx->replaces_weights || !dequantizes_bytes(part, &from))
        return quantized_like(g, quantize, part);
    return build_lookup(g, part->in[0], quantized_like(g, quantize, tabulate(g, part)));
}

Node *raise_quantize(Graph *g, Node *node)
{
    Quantization to;
    int reach = REACH;
    if (!quantizes(node, &to) || !raised_inputs(node->in[0]) || !is_short_rise(node->in[0], &reach))
        return NULL;
    const Node *real = node->in[0];
    Node **in = NEW_ARRAY(g->cx, Node *, real->input_count);
    for (int i = 0; i < real->input_count; i++)
        in[i] = (real->op == &op_concat ? quantized_part : quantized_like)(g, node, real->in[i]);
    g->origin = real->origin;
    return graph_add_like(g, real, in);
}

Node *fold_clamp(Graph *g, Node *node)
{
    if (!is_clamp(node) || dtype_is_float(node->type.dtype) || dtype_size(node->type.dtype) != 1)
        return NULL;
    Node *x = node->in[0];
    bool narrows = x->op == &op_requantize || x->op == &op_rescaled_add;
    Narrowing before = narrows ? *narrowing_of(x) : narrowing_to(x->type.dtype, 0), after = before;
    int64_t bound = tensor_integer(constant_of(node->in[1]), 0);
    int64_t (*limited)(int64_t, int64_t) = map_is(node, SCALAR_MAXIMUM) ? larger : smaller;
    after.low = limited(before.low, bound);
    after.high = limited(before.high, bound);
    if (after.low == before.low && after.high == before.high && !g->cx->replaces_weights)
        return x;
    if (!narrows)
        return NULL;
    /* The attributes of both operators start with their narrowing. */
    Node wanted = *x;
    Narrowing *attributes = duplicate(g->cx, x->attributes, x->op->attribute_size);
    *attributes = after;
    wanted.attributes = attributes;
    graph_absorb(g, x);
    return graph_add(g, wanted);
}
