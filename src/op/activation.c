#include "op/activation.h"

#include "op/map.h"

Node *build_sigmoid(Graph *g, Node *x)
{
    Node *decay = build_unary(g, SCALAR_EXP, build_unary(g, SCALAR_NEGATE, build_widened(g, x)));
    Node *divisor = build_with(g, SCALAR_ADD, decay, 1);
    return build_cast(g, build_divide(g, build_like(g, divisor, 1), divisor), x->type.dtype);
}

Node *build_hard_sigmoid(Graph *g, Node *x, double alpha, double beta)
{
    Node *line = build_with(g, SCALAR_ADD, build_with(g, SCALAR_MULTIPLY, x, alpha), beta);
    return build_clamp(g, line, 0, 1);
}

Node *build_hard_swish(Graph *g, Node *x)
{
    return build_multiply(g, x, build_hard_sigmoid(g, x, 1.0 / 6, 0.5));
}

Node *build_leaky_relu(Graph *g, Node *x, Node *slope)
{
    Node *negative = build_with(g, SCALAR_LESS, x, 0);
    return build_select(g, negative, build_multiply(g, x, slope), x);
}

Node *build_elu(Graph *g, Node *x, double alpha)
{
    Node *negative = build_with(g, SCALAR_LESS, x, 0);
    Node *curve = build_with(g, SCALAR_MULTIPLY, build_unary(g, SCALAR_EXPM1, x), alpha);
    return build_select(g, negative, curve, x);
}

static Node *gelu_gate(Graph *g, Node *x, bool tanh_approximation)
{
    const double root_half = 0.70710678118654752, root_two_over_pi = 0.79788456080286536;
    if (!tanh_approximation)
        return build_unary(g, SCALAR_ERF, build_with(g, SCALAR_MULTIPLY, x, root_half));
    Node *cube = build_multiply(g, build_multiply(g, x, x), x);
    Node *bent = build_add(g, x, build_with(g, SCALAR_MULTIPLY, cube, 0.044715));
    return build_unary(g, SCALAR_TANH, build_with(g, SCALAR_MULTIPLY, bent, root_two_over_pi));
}

Node *build_gelu(Graph *g, Node *x, bool tanh_approximation)
{
    Node *wide = build_widened(g, x);
    Node *gate = build_with(g, SCALAR_ADD, gelu_gate(g, wide, tanh_approximation), 1);
    Node *half = build_with(g, SCALAR_MULTIPLY, wide, 0.5);
    return build_cast(g, build_multiply(g, half, gate), x->type.dtype);
}

Node *build_sign(Graph *g, Node *x)
{
    Node *negative = build_with(g, SCALAR_LESS, x, 0);
    Node *positive = build_binary(g, SCALAR_LESS, build_like(g, x, 0), x);
    Node *rest = build_select(g, negative, build_like(g, x, -1), x);
    return build_select(g, positive, build_like(g, x, 1), rest);
}
