/* Softmax and the normalisations. */
#include "import/relay/call.h"
#include "op/local_response.h"
#include "op/normalize.h"
#include "op/reduce.h"

static Node *softmax(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    return build_softmax(call->g, x, attr_axis(call, "axis", -1, x->type.rank));
}

static Node *log_softmax(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    return build_log_softmax(call->g, x, attr_axis(call, "axis", -1, x->type.rank));
}

static double epsilon(const RelayCall *call)
{
    return attr_real(call, "epsilon", 1e-5);
}

/* One product and one sum, which a convolution's kernel can take in. */
static Node *batch_norm(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_float(call, 0);
    int axis = attr_axis(call, "axis", 1, x->type.rank);
    Node *variance = build_with(g, SCALAR_ADD, operand_along(call, 4, x, axis), epsilon(call));
    Node *deviation = build_unary(g, SCALAR_SQRT, variance);
    Node *scale = build_divide(g, build_like(g, x, 1), deviation);
    if (attr_flag(call, "scale", true))
        scale = build_multiply(g, scale, operand_along(call, 1, x, axis));
    Node *shift = build_unary(g, SCALAR_NEGATE, operand_along(call, 3, x, axis));
    shift = build_multiply(g, shift, scale);
    if (attr_flag(call, "center", true))
        shift = build_add(g, shift, operand_along(call, 2, x, axis));
    relay_add_field(call, build_add(g, build_multiply(g, x, scale), shift));
    relay_add_field(call, operand(call, 3));
    relay_add_field(call, operand(call, 4));
    return NULL;
}

static Node *scaled_and_centred(const RelayCall *call, Node *x, int axis)
{
    if (attr_flag(call, "scale", true))
        x = build_multiply(call->g, x, operand_along(call, 1, x, axis));
    if (attr_flag(call, "center", true))
        x = build_add(call->g, x, operand_along(call, 2, x, axis));
    return x;
}

static Node *layer_norm(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_float(call, 0);
    int axis = attr_axis(call, "axis", -1, x->type.rank);
    x = build_normalize(g, build_move_axis(g, x, axis, -1), x->type.rank - 1, epsilon(call));
    return scaled_and_centred(call, build_move_axis(g, x, -1, axis), axis);
}

static Node *instance_norm(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_ranked(call, 0, 3, MAX_RANK);
    int axis = attr_axis(call, "axis", 1, x->type.rank);
    if (axis == 0)
        attr_refuse(call, "axis", "another axis than the batch's");
    x = build_normalize(g, build_move_axis(g, operand_float(call, 0), axis, 1), 2, epsilon(call));
    return scaled_and_centred(call, build_move_axis(g, x, 1, axis), axis);
}

/* As in TVM, a group spans only the axes from `axis` on. */
static Node *group_norm(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_float(call, 0);
    Type type = x->type;
    int axis = attr_axis(call, "axis", 1, type.rank);
    int64_t groups = attr_required_integer(call, "num_groups");
    if (groups < 1 || groups > type.dims[axis] || type.dims[axis] % groups)
        attr_refuse(call, "num_groups", "a divisor of the number of channels");
    Type rows = TYPE(type.dtype, type_span(type, 0, axis) * groups,
                     type_span(type, axis, type.rank) / groups);
    x = build_normalize(g, build_reshape(g, x, rows), 1, epsilon(call));
    return scaled_and_centred(call, build_reshape(g, x, type), axis);
}

static Node *local_response_norm(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    int axis = attr_axis(call, "axis", 1, x->type.rank);
    LocalResponse response = {.size = attr_integer(call, "size", 5)};
    if (response.size < 1 || response.size % 2 == 0)
        attr_refuse(call, "size", "odd and positive");
    response.alpha = attr_real(call, "alpha", 1e-4) / (double)response.size;
    response.bias = attr_real(call, "bias", 2);
    response.beta = attr_real(call, "beta", 0.75);
    return build_local_response(call->g, x, axis, response);
}

static Node *l2_normalize(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_float(call, 0);
    AxisSet axes = attr_axes(call, "axis", x->type.rank);
    Node *sums = build_reduce(g, build_multiply(g, x, x), SCALAR_ADD,
                              axes ? axes : (1U << x->type.rank) - 1);
    sums = build_with(g, SCALAR_MAXIMUM, sums, attr_required_real(call, "eps"));
    return build_divide(g, x, build_unary(g, SCALAR_SQRT, sums));
}

#define NORM "axis, epsilon, center, scale"

const RelayOperator relay_normalizations[] = {
    {"nn.batch_norm", batch_norm, .operands = 5, NORM, .notes = "with the stored statistics"},
    {"nn.group_norm", group_norm, .operands = 3, "num_groups, " NORM},
    {"nn.instance_norm", instance_norm, .operands = 3, NORM},
    {"nn.l2_normalize", l2_normalize, .operands = 1, "eps, axis"},
    {"nn.layer_norm", layer_norm, .operands = 3, NORM},
    {"nn.log_softmax", log_softmax, .operands = 1, "axis"},
    {"nn.lrn", local_response_norm, .operands = 1, "size, axis, bias, alpha, beta"},
    {"nn.softmax", softmax, .operands = 1, "axis"},
    {0},
};
