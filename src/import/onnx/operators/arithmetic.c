/* Elementwise arithmetic, comparison and logic. */
#include <math.h>

#include "import/onnx/translation.h"
#include "op/activation.h"
#include "op/checked.h"

static ScalarOp operation(const Call *call)
{
    return (ScalarOp)call->translation->variant;
}

static Node *unary(Call *call)
{
    return build_unary(call->g, operation(call), call_input(call, 0));
}

/* Before opset 7, the second operand lined up with the first from a stated axis. */
static Node *second_operand(Call *call)
{
    int rank = call_input(call, 0)->type.rank;
    Node *b = call_input(call, 1);
    if (call->opset >= 7)
        return b;
    bool broadcasts = attribute_flag(call, "broadcast", false);
    if (!attribute_given(call, "axis") || !broadcasts)
        return b;
    int axis = attribute_axis(call, "axis", 0, rank);
    while (axis + b->type.rank < rank)
        b = build_unsqueeze(call->g, b, -1);
    return b;
}

static Node *binary(Call *call)
{
    return build_binary(call->g, operation(call), call_input(call, 0), second_operand(call));
}

static Node *divide(Call *call)
{
    Node *divisor = build_checked_divisor(call->g, second_operand(call));
    return build_divide(call->g, call_input(call, 0), divisor);
}

static Node *mirrored(Call *call)
{
    return build_binary(call->g, operation(call), second_operand(call), call_input(call, 0));
}

static Node *variadic(Call *call)
{
    Node *result = call_input(call, 0);
    for (int i = 1; i < call->input_count; i++)
        result = build_binary(call->g, operation(call), result, call_input(call, i));
    return result;
}

static Node *mean(Call *call)
{
    return build_with(call->g, SCALAR_DIVIDE, variadic(call), call->input_count);
}

/* Whether `x` is known to lose nothing as `dtype`. */
static bool fits(Graph *g, Node *x, DType dtype)
{
    if (x->type.dtype == dtype || dtype_size(x->type.dtype) < dtype_size(dtype))
        return true;
    Node *again = build_cast(g, build_cast(g, x, dtype), x->type.dtype);
    return constant_equals(build_binary(g, SCALAR_EQUAL, again, x), 1);
}

static Node *power_in(Graph *g, DType working, Node *x, Node *exponent)
{
    Node *base = build_cast(g, x, working);
    Node *result = build_binary(g, SCALAR_POWER, base, build_cast(g, exponent, working));
    return build_cast(g, result, x->type.dtype);
}

/* A large integer becomes an even float, so an odd one's last factor, and the sign, comes apart. */
static Node *float_to_integer_power(Graph *g, Node *x, Node *exponent)
{
    DType dtype = x->type.dtype;
    if (dtype_size(exponent->type.dtype) < 4)
        return power_in(g, dtype, x, exponent);
    Node *is_small =
        build_binary(g, SCALAR_EQUAL, build_clamp(g, exponent, -0x1p24, 0x1p24), exponent);
    if (constant_equals(is_small, 1))
        return power_in(g, dtype, x, exponent);
    Node *odd = build_with(g, SCALAR_REMAINDER, exponent, 2);
    odd = build_select(g, is_small, build_like(g, odd, 0), odd);
    Node *even = power_in(g, dtype, x, build_subtract(g, exponent, odd));
    return build_multiply(g, even, power_in(g, dtype, x, odd));
}

static Node *power(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *exponent = second_operand(call);
    DType dtype = x->type.dtype;
    bool is_real = dtype_is_float(exponent->type.dtype);
    if (dtype_is_float(dtype) != is_real)
        return is_real ? power_in(g, DTYPE_FLOAT64, x, exponent)
                       : float_to_integer_power(g, x, exponent);
    DType widest = is_real ? DTYPE_FLOAT64 : DTYPE_INT64;
    return power_in(g, fits(g, exponent, dtype) ? dtype : widest, x, exponent);
}

static Node *modulo(Call *call)
{
    Graph *g = call->g;
    Node *a = call_input(call, 0), *b = build_checked_divisor(g, call_input(call, 1));
    if (attribute_flag(call, "fmod", false))
        return build_binary(g, SCALAR_REMAINDER, a, b);
    Node *rest = build_floor_remainder(g, a, b);
    if (!dtype_is_float(rest->type.dtype))
        return rest;
    /* A zero has the divisor's sign too. */
    Node *size = build_unary(g, SCALAR_ABSOLUTE, rest);
    return build_select(g, build_with(g, SCALAR_LESS, b, 0), build_unary(g, SCALAR_NEGATE, size),
                        size);
}

static Node *bit_shift(Call *call)
{
    attribute_require(call, "direction");
    bool right = attribute_choice(call, "direction", CHOICES("LEFT", "RIGHT"));
    return build_binary(call->g, right ? SCALAR_SHIFT_RIGHT : SCALAR_SHIFT_LEFT,
                        call_input(call, 0), call_input(call, 1));
}

static Node *reciprocal(Call *call)
{
    Node *x = call_input(call, 0);
    return build_divide(call->g, build_like(call->g, x, 1), x);
}

static Node *sign(Call *call)
{
    return build_sign(call->g, call_input(call, 0));
}

static Node *is_nan(Call *call)
{
    Node *x = call_input(call, 0);
    return build_binary(call->g, SCALAR_NOT_EQUAL, x, x);
}

static Node *is_infinite(Call *call)
{
    Graph *g = call->g;
    Node *x = build_widened(g, call_input(call, 0));
    bool negative = attribute_flag(call, "detect_negative", true);
    bool positive = attribute_flag(call, "detect_positive", true);
    if (!negative && !positive)
        return build_broadcast(g, build_integer(g, DTYPE_BOOL, false), x->type);
    if (negative && positive)
        x = build_unary(g, SCALAR_ABSOLUTE, x);
    return build_with(g, SCALAR_EQUAL, x, positive ? INFINITY : -INFINITY);
}

static Node *where(Call *call)
{
    return build_select(call->g, call_input(call, 0), call_input(call, 1), call_input(call, 2));
}

const Translation onnx_arithmetic[] = {
    {"Abs", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ABSOLUTE},
    {"Acos", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ACOS},
    {"Acosh", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ACOSH},
    {"Add", binary, .inputs = 2, .any_size = true, .variant = SCALAR_ADD},
    {"And", binary, .inputs = 2, .any_size = true, .variant = SCALAR_AND},
    {"Asin", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ASIN},
    {"Asinh", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ASINH},
    {"Atan", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ATAN},
    {"Atanh", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ATANH},
    {"BitShift", bit_shift, .inputs = 2, .any_size = true},
    {"BitwiseAnd", binary, .inputs = 2, .any_size = true, .variant = SCALAR_AND},
    {"BitwiseNot", unary, .inputs = 1, .any_size = true, .variant = SCALAR_NOT},
    {"BitwiseOr", binary, .inputs = 2, .any_size = true, .variant = SCALAR_OR},
    {"BitwiseXor", binary, .inputs = 2, .any_size = true, .variant = SCALAR_XOR},
    {"Ceil", unary, .inputs = 1, .any_size = true, .variant = SCALAR_CEIL},
    {"Cos", unary, .inputs = 1, .any_size = true, .variant = SCALAR_COS},
    {"Cosh", unary, .inputs = 1, .any_size = true, .variant = SCALAR_COSH},
    {"Div", divide, .inputs = 2, .any_size = true},
    {"Equal", binary, .inputs = 2, .any_size = true, .variant = SCALAR_EQUAL},
    {"Erf", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ERF},
    {"Exp", unary, .inputs = 1, .any_size = true, .variant = SCALAR_EXP},
    {"Expm1", unary, .inputs = 1, .any_size = true, .variant = SCALAR_EXPM1},
    {"Floor", unary, .inputs = 1, .any_size = true, .variant = SCALAR_FLOOR},
    {"Greater", mirrored, .inputs = 2, .any_size = true, .variant = SCALAR_LESS},
    {"GreaterOrEqual", mirrored, .inputs = 2, .any_size = true, .variant = SCALAR_LESS_EQUAL},
    {"IsInf", is_infinite, .inputs = 1, .any_size = true},
    {"IsNaN", is_nan, .inputs = 1, .any_size = true},
    {"Less", binary, .inputs = 2, .any_size = true, .variant = SCALAR_LESS},
    {"LessOrEqual", binary, .inputs = 2, .any_size = true, .variant = SCALAR_LESS_EQUAL},
    {"Log", unary, .inputs = 1, .any_size = true, .variant = SCALAR_LOG},
    {"Log1p", unary, .inputs = 1, .any_size = true, .variant = SCALAR_LOG1P},
    {"Max", variadic, .inputs = ANY_COUNT, .any_size = true, .variant = SCALAR_MAXIMUM},
    {"Mean", mean, .inputs = ANY_COUNT, .any_size = true, .variant = SCALAR_ADD, .widens = true},
    {"Min", variadic, .inputs = ANY_COUNT, .any_size = true, .variant = SCALAR_MINIMUM},
    {"Mod", modulo, .inputs = 2, .any_size = true},
    {"Mul", binary, .inputs = 2, .any_size = true, .variant = SCALAR_MULTIPLY},
    {"Neg", unary, .inputs = 1, .any_size = true, .variant = SCALAR_NEGATE},
    {"Not", unary, .inputs = 1, .any_size = true, .variant = SCALAR_NOT},
    {"Or", binary, .inputs = 2, .any_size = true, .variant = SCALAR_OR},
    {"Pow", power, .inputs = 2, .any_size = true, .widens = true},
    {"Reciprocal", reciprocal, .inputs = 1, .any_size = true},
    {"Round", unary, .inputs = 1, .any_size = true, .variant = SCALAR_ROUND_EVEN},
    {"Sign", sign, .inputs = 1, .any_size = true},
    {"Sin", unary, .inputs = 1, .any_size = true, .variant = SCALAR_SIN},
    {"Sinh", unary, .inputs = 1, .any_size = true, .variant = SCALAR_SINH},
    {"Sqrt", unary, .inputs = 1, .any_size = true, .variant = SCALAR_SQRT},
    {"Sub", binary, .inputs = 2, .any_size = true, .variant = SCALAR_SUBTRACT},
    {"Sum", variadic, .inputs = ANY_COUNT, .any_size = true, .variant = SCALAR_ADD, .widens = true},
    {"Tan", unary, .inputs = 1, .any_size = true, .variant = SCALAR_TAN},
    {"Where", where, .inputs = 3, .any_size = true},
    {"Xor", binary, .inputs = 2, .any_size = true, .variant = SCALAR_XOR},
    {0},
};
