#include "graph/rewrite.h"
#include "graph/varying.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/reduce.h"
#include "pass/pass.h"

/* The input of a reduction by `combine` along the last axis alone, or NULL. */
static Node *reduced_rows(const Node *node, ScalarOp combine)
{
    bool matches = node->op == &op_reduce && reduction_of(node)->combine == combine &&
                   reduction_of(node)->axes == 1U << (node->type.rank - 1);
    return matches ? node->in[0] : NULL;
}

/* Whether `node` is what a mean of this many terms divides by, which may be kept from 0. */
static bool is_count(Context *cx, const Node *node, Size size)
{
    if (!size_varies(size))
        return constant_equals(node, (double)size);
    return type_count(node->type) == 1 && sizes_of(node) &&
           (sizes_of(node)[0] == size || sizes_of(node)[0] == size_maximum(cx, size, 1));
}

static Node *averaged_rows(Context *cx, const Node *node)
{
    Node *rows = map_is(node, SCALAR_DIVIDE) ? reduced_rows(node->in[0], SCALAR_ADD) : NULL;
    return rows && is_count(cx, node->in[1], type_dim(rows->type, -1)) ? rows : NULL;
}

static bool is_square_of(const Node *square, const Node *x)
{
    if (!square || square->op != &op_map || square->in[0] != x)
        return false;
    return (map_is(square, SCALAR_MULTIPLY) && square->in[1] == x) ||
           (map_is(square, SCALAR_POWER) && constant_equals(square->in[1], 2));
}

/* exp(x - max(x)) / sum(exp(x - max(x))) */
static Node *find_softmax(Graph *g, Node *node)
{
    const Node *weights =
        map_is(node, SCALAR_DIVIDE) ? reduced_rows(node->in[1], SCALAR_ADD) : NULL;
    if (!weights || weights != node->in[0] || !map_is(weights, SCALAR_EXP))
        return NULL;
    const Node *shifted = weights->in[0];
    if (!map_is(shifted, SCALAR_SUBTRACT) ||
        reduced_rows(shifted->in[1], SCALAR_MAXIMUM) != shifted->in[0])
        return NULL;
    const Node *parts[] = {shifted->in[1], shifted, node->in[0], node->in[1]};
    for (int i = 0; i < COUNT(parts); i++)
        graph_absorb(g, parts[i]);
    return build_softmax(g, shifted->in[0], -1);
}

/* (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) */
static Node *find_normalize(Graph *g, Node *node)
{
    if (!map_is(node, SCALAR_DIVIDE) || !map_is(node->in[1], SCALAR_SQRT))
        return NULL;
    const Node *centred = node->in[0], *padded = node->in[1]->in[0];
    Value epsilon;
    if (!map_is(centred, SCALAR_SUBTRACT) || !type_same_shape(centred->in[0]->type, node->type) ||
        averaged_rows(g->cx, centred->in[1]) != centred->in[0] || !map_is(padded, SCALAR_ADD) ||
        !constant_is_uniform(padded->in[1], &epsilon) ||
        !is_square_of(averaged_rows(g->cx, padded->in[0]), centred))
        return NULL;
    const Node *parts[] = {centred->in[1], centred, averaged_rows(g->cx, padded->in[0]),
                           padded->in[0],  padded,  node->in[1]};
    for (int i = 0; i < COUNT(parts); i++)
        graph_absorb(g, parts[i]);
    return build_normalize(g, centred->in[0], -1, epsilon.real);
}

/* In `dtype`, or as a 16-bit model has it. float16 and bfloat16 happen to agree. */
static bool is_root_two(double real, DType dtype)
{
    const double root_two = 1.4142135623730951;
    return real == value_of_real(dtype, root_two).real ||
           real == value_of_real(DTYPE_FLOAT16, root_two).real;
}

/* GELU fuses as it is spelled. Only its erf(x / sqrt(2)) needs help: a division costs as much as
 * all the rest. */
static Node *find_gelu(Graph *g, Node *node)
{
    if (!map_is(node, SCALAR_ERF) || !map_is(node->in[0], SCALAR_DIVIDE))
        return NULL;
    const Node *scaled = node->in[0];
    Value divisor;
    if (!type_same_shape(scaled->in[0]->type, node->type) ||
        !constant_is_uniform(scaled->in[1], &divisor) ||
        !is_root_two(divisor.real, node->type.dtype))
        return NULL;
    graph_absorb(g, scaled);
    return build_unary(g, SCALAR_ERF,
                       build_with(g, SCALAR_MULTIPLY, scaled->in[0], 1 / divisor.real));
}

Graph *pass_recognize(const Graph *graph)
{
    static Rule *const rules[] = {merge_reshapes, find_softmax, find_normalize, find_gelu, NULL};
    return graph_rewrite(graph, rules, NULL);
}
