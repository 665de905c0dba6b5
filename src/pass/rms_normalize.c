/* Finds x / sqrt(mean(x * x) + epsilon), also where x is multiplied by the reciprocal. */
#include "op/map.h"
#include "op/normalize.h"
#include "op/reduce.h"
#include "pass/specialize.h"

/* `factor` is the other operand of `node`. Returns what its root is taken of, or NULL. */
static const Node *under_root(const Node *node, const Node *factor)
{
    if (map_is(node, SCALAR_MULTIPLY)) {
        if (map_is(factor, SCALAR_POWER) && constant_equals(factor->in[1], -0.5))
            return factor->in[0];
        if (!map_is(factor, SCALAR_DIVIDE) || !constant_equals(factor->in[0], 1))
            return NULL;
        factor = factor->in[1];
    }
    return map_is(factor, SCALAR_SQRT) ? factor->in[0] : NULL;
}

static bool is_mean_square(const Node *mean, const Node *x)
{
    Size width = type_dim(x->type, -1);
    if (!map_is(mean, SCALAR_DIVIDE) || size_varies(width) ||
        !constant_equals(mean->in[1], (double)width) || mean->in[0]->op != &op_reduce)
        return false;
    const Reduction *sum = reduction_of(mean->in[0]);
    const Node *square = mean->in[0]->in[0];
    return sum->combine == SCALAR_ADD && sum->axes == 1U << (x->type.rank - 1) &&
           map_is(square, SCALAR_MULTIPLY) && square->in[0] == x && square->in[1] == x;
}

Node *find_rms_normalize(const Finding *finding, const Node *node)
{
    int sides = map_is(node, SCALAR_MULTIPLY) ? 2 : map_is(node, SCALAR_DIVIDE);
    for (int side = 0; node->type.rank && side < sides; side++) {
        const Node *x = node->in[side], *factor = node->in[!side];
        const Node *padded = under_root(node, factor);
        Value epsilon;
        if (!padded || !only_user(finding->uses, factor) || !map_is(padded, SCALAR_ADD) ||
            !type_same_shape(x->type, node->type) ||
            !constant_is_uniform(padded->in[1], &epsilon) || !is_mean_square(padded->in[0], x))
            continue;
        const Node *mean = padded->in[0];
        const Node *parts[] = {mean->in[0]->in[0], mean, padded,
                               factor->in[factor->input_count - 1], factor};
        for (int i = 0; i < COUNT(parts); i++)
            graph_absorb(finding->g, parts[i]);
        return build_rms_normalize(finding->g, finding->copies[x->id], epsilon.real);
    }
    return NULL;
}
