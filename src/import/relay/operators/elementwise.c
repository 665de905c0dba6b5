/* Arithmetic, comparisons, casts and activations. */
#include <math.h>

#include "import/relay/operators/qnn.h"
#include "op/activation.h"
#include "op/checked.h"

static Node *unary(RelayCall *call)
{
    return build_unary(call->g, (ScalarOp)call->variant, operand(call, 0));
}

static Node *second_operand(const RelayCall *call)
{
    DType dtype = operand(call, 0)->type.dtype;
    if (operand(call, 1)->type.dtype != dtype)
        operand_refuse(call, 1, format(call->cx, "of type %s, as the first is", dtype_name(dtype)));
    return operand(call, 1);
}

static Node *binary(RelayCall *call)
{
    Node *b = second_operand(call);
    return build_binary(call->g, (ScalarOp)call->variant, operand(call, 0), b);
}

static Node *swapped(RelayCall *call)
{
    Node *b = second_operand(call);
    return build_binary(call->g, (ScalarOp)call->variant, b, operand(call, 0));
}

static Node *divisor_operand(RelayCall *call)
{
    return build_checked_divisor(call->g, second_operand(call));
}

static Node *truncating(RelayCall *call)
{
    Node *b = divisor_operand(call);
    return build_binary(call->g, (ScalarOp)call->variant, operand(call, 0), b);
}

static Node *floor_divide(RelayCall *call)
{
    Node *b = divisor_operand(call);
    return build_floor_divide(call->g, operand(call, 0), b);
}

static Node *floor_remainder(RelayCall *call)
{
    Node *b = divisor_operand(call);
    return build_floor_remainder(call->g, operand(call, 0), b);
}

static Node *rounded(RelayCall *call)
{
    return dtype_is_float(operand(call, 0)->type.dtype) ? unary(call) : operand(call, 0);
}

static Node *truncated(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand(call, 0);
    if (!dtype_is_float(x->type.dtype))
        return x;
    Node *negative = build_with(g, SCALAR_LESS, x, 0), *above = build_unary(g, SCALAR_CEIL, x);
    return build_select(g, negative, above, build_unary(g, SCALAR_FLOOR, x));
}

/* Calyx's programs take roots of integers, rounded down. A float64 holds any int32 exactly. */
static Node *square_root(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand(call, 0);
    Node *real = dtype_is_float(x->type.dtype) ? x : build_cast(g, x, DTYPE_FLOAT64);
    return build_cast(g, build_unary(g, SCALAR_SQRT, real), x->type.dtype);
}

static Node *reciprocal_root(RelayCall *call)
{
    Node *root = build_unary(call->g, SCALAR_SQRT, operand_float(call, 0));
    return build_divide(call->g, build_like(call->g, root, 1), root);
}

static Node *logarithm(RelayCall *call)
{
    Node *natural = build_unary(call->g, SCALAR_LOG, operand_float(call, 0));
    return build_with(call->g, SCALAR_DIVIDE, natural, log(call->variant));
}

static Node *is_nan(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    return build_binary(call->g, SCALAR_NOT_EQUAL, x, x);
}

static Node *compared_with_infinity(RelayCall *call)
{
    Node *size = build_unary(call->g, SCALAR_ABSOLUTE, operand_float(call, 0));
    return build_with(call->g, (ScalarOp)call->variant, size, INFINITY);
}

static Node *sign(RelayCall *call)
{
    return build_sign(call->g, operand(call, 0));
}

static Node *sigmoid(RelayCall *call)
{
    return build_sigmoid(call->g, operand_float(call, 0));
}

static Node *relu(RelayCall *call)
{
    return qnn_clamp(call->g, operand(call, 0), 0, INFINITY);
}

static Node *leaky_relu(RelayCall *call)
{
    Node *x = operand_float(call, 0);
    return build_leaky_relu(call->g, x, build_like(call->g, x, attr_real(call, "alpha", 0.25)));
}

static Node *parametric_relu(RelayCall *call)
{
    Node *x = operand(call, 0);
    int axis = attr_axis(call, "axis", 1, x->type.rank);
    return build_leaky_relu(call->g, x, operand_along(call, 1, x, axis));
}

static Node *bias_add(RelayCall *call)
{
    Node *x = operand(call, 0);
    int axis = attr_axis(call, "axis", 1, x->type.rank);
    return build_add(call->g, x, operand_along(call, 1, x, axis));
}

static Node *clip(RelayCall *call)
{
    double low = attr_required_real(call, "a_min"), high = attr_required_real(call, "a_max");
    return qnn_clamp(call->g, operand(call, 0), low, fmax(low, high));
}

static Node *cast(RelayCall *call)
{
    return qnn_cast(call->g, operand(call, 0), attr_required_dtype(call, "dtype"));
}

static Node *cast_like(RelayCall *call)
{
    DType dtype = operand(call, 1)->type.dtype;
    return build_cast(call->g, operand(call, 0), dtype);
}

static Node *where(RelayCall *call)
{
    Node *condition = build_cast(call->g, operand(call, 0), DTYPE_BOOL);
    Node *if_true = operand(call, 1);
    return build_select(call->g, condition, if_true, operand(call, 2));
}

static Node *identity(RelayCall *call)
{
    return operand(call, 0);
}

static Node *dropout(RelayCall *call)
{
    Node *x = operand(call, 0);
    relay_add_field(call, x);
    relay_add_field(call, build_broadcast(call->g, build_like(call->g, x, 1), x->type));
    return NULL;
}

#define UNARY(name, operation)                             \
    {                                                      \
        name, unary, .operands = 1, .variant = (operation) \
    }
#define BINARY(name, operation)                             \
    {                                                       \
        name, binary, .operands = 2, .variant = (operation) \
    }
#define HINT(name, names)                                                                    \
    {                                                                                        \
        name, identity, .operands = 1, names, .ignores_attributes = true, .notes = "ignored" \
    }

const RelayOperator relay_elementwise[] = {
    UNARY("abs", SCALAR_ABSOLUTE),
    UNARY("acos", SCALAR_ACOS),
    UNARY("acosh", SCALAR_ACOSH),
    UNARY("asin", SCALAR_ASIN),
    UNARY("asinh", SCALAR_ASINH),
    UNARY("atan", SCALAR_ATAN),
    UNARY("atanh", SCALAR_ATANH),
    UNARY("bitwise_not", SCALAR_NOT),
    UNARY("cos", SCALAR_COS),
    UNARY("cosh", SCALAR_COSH),
    UNARY("erf", SCALAR_ERF),
    UNARY("exp", SCALAR_EXP),
    UNARY("log", SCALAR_LOG),
    UNARY("logical_not", SCALAR_NOT),
    UNARY("negative", SCALAR_NEGATE),
    UNARY("sin", SCALAR_SIN),
    UNARY("sinh", SCALAR_SINH),
    UNARY("tan", SCALAR_TAN),
    UNARY("tanh", SCALAR_TANH),
    BINARY("add", SCALAR_ADD),
    BINARY("bitwise_and", SCALAR_AND),
    BINARY("bitwise_or", SCALAR_OR),
    BINARY("bitwise_xor", SCALAR_XOR),
    {"divide", truncating, .operands = 2, .variant = SCALAR_DIVIDE},
    BINARY("equal", SCALAR_EQUAL),
    BINARY("left_shift", SCALAR_SHIFT_LEFT),
    BINARY("less", SCALAR_LESS),
    BINARY("less_equal", SCALAR_LESS_EQUAL),
    BINARY("logical_and", SCALAR_AND),
    BINARY("logical_or", SCALAR_OR),
    BINARY("logical_xor", SCALAR_XOR),
    BINARY("maximum", SCALAR_MAXIMUM),
    BINARY("minimum", SCALAR_MINIMUM),
    {"mod", truncating, .operands = 2, .variant = SCALAR_REMAINDER},
    BINARY("multiply", SCALAR_MULTIPLY),
    BINARY("not_equal", SCALAR_NOT_EQUAL),
    BINARY("power", SCALAR_POWER),
    BINARY("right_shift", SCALAR_SHIFT_RIGHT),
    BINARY("subtract", SCALAR_SUBTRACT),
    HINT("annotation.cast_hint", "dtype"),
    HINT("annotation.compiler_begin", "compiler"),
    HINT("annotation.compiler_end", "compiler"),
    HINT("annotation.stop_fusion", NULL),
    HINT("on_device", "virtual_device, constrain_result, constrain_body, device_type"),
    {"cast", cast, .operands = 1, "dtype"},
    {"cast_like", cast_like, .operands = 2},
    {"ceil", rounded, .operands = 1, .variant = SCALAR_CEIL},
    {"clip", clip, .operands = 1, "a_min, a_max"},
    {"copy", identity, .operands = 1},
    {"floor", rounded, .operands = 1, .variant = SCALAR_FLOOR},
    {"floor_divide", floor_divide, .operands = 2},
    {"floor_mod", floor_remainder, .operands = 2},
    {"greater", swapped, .operands = 2, .variant = SCALAR_LESS},
    {"greater_equal", swapped, .operands = 2, .variant = SCALAR_LESS_EQUAL},
    {"isfinite", compared_with_infinity, .operands = 1, .variant = SCALAR_LESS},
    {"isinf", compared_with_infinity, .operands = 1, .variant = SCALAR_EQUAL},
    {"isnan", is_nan, .operands = 1},
    {"log10", logarithm, .operands = 1, .variant = 10},
    {"log2", logarithm, .operands = 1, .variant = 2},
    {"nn.bias_add", bias_add, .operands = 2, "axis"},
    {"nn.dropout", dropout, .operands = 1, "rate", .notes = "passes its input on"},
    {"nn.leaky_relu", leaky_relu, .operands = 1, "alpha"},
    {"nn.prelu", parametric_relu, .operands = 2, "axis"},
    {"nn.relu", relu, .operands = 1},
    {"round", rounded, .operands = 1, .variant = SCALAR_ROUND_AWAY},
    {"rsqrt", reciprocal_root, .operands = 1},
    {"sigmoid", sigmoid, .operands = 1},
    {"sign", sign, .operands = 1},
    {"sqrt", square_root, .operands = 1, .notes = "of integers too, rounded down"},
    {"trunc", truncated, .operands = 1},
    {"where", where, .operands = 3},
    {0},
};
