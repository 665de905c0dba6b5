#include "loop/scalar.h"

#include <assert.h>
#include <math.h>

#include "base/fixed_point.h"

typedef enum { ON_ANY, ON_NUMBERS, ON_BITS, ON_INT32, ON_FLOATS } Domain;

static const struct {
    const char *name;
    int arity;
    Domain domain;
    double (*function)(double);
} scalars[SCALAR_COUNT] = {
    [SCALAR_CAST] = {"cast", 1, ON_ANY, NULL},
    [SCALAR_BIT_CAST] = {"bit_cast", 1, ON_ANY, NULL},
    [SCALAR_SELECT] = {"select", 3, ON_ANY, NULL},
    [SCALAR_ADD] = {"add", 2, ON_NUMBERS, NULL},
    [SCALAR_SUBTRACT] = {"subtract", 2, ON_NUMBERS, NULL},
    [SCALAR_MULTIPLY] = {"multiply", 2, ON_NUMBERS, NULL},
    [SCALAR_DIVIDE] = {"divide", 2, ON_NUMBERS, NULL},
    [SCALAR_REMAINDER] = {"remainder", 2, ON_NUMBERS, NULL},
    [SCALAR_POWER] = {"power", 2, ON_NUMBERS, NULL},
    [SCALAR_MINIMUM] = {"minimum", 2, ON_ANY, NULL},
    [SCALAR_MAXIMUM] = {"maximum", 2, ON_ANY, NULL},
    [SCALAR_NEGATE] = {"negate", 1, ON_NUMBERS, NULL},
    [SCALAR_ABSOLUTE] = {"absolute", 1, ON_NUMBERS, fabs},
    [SCALAR_EQUAL] = {"equal", 2, ON_ANY, NULL},
    [SCALAR_NOT_EQUAL] = {"not_equal", 2, ON_ANY, NULL},
    [SCALAR_LESS] = {"less", 2, ON_ANY, NULL},
    [SCALAR_LESS_EQUAL] = {"less_equal", 2, ON_ANY, NULL},
    [SCALAR_AND] = {"and", 2, ON_BITS, NULL},
    [SCALAR_OR] = {"or", 2, ON_BITS, NULL},
    [SCALAR_XOR] = {"xor", 2, ON_BITS, NULL},
    [SCALAR_NOT] = {"not", 1, ON_BITS, NULL},
    [SCALAR_SHIFT_LEFT] = {"shift_left", 2, ON_BITS, NULL},
    [SCALAR_SHIFT_RIGHT] = {"shift_right", 2, ON_BITS, NULL},
    [SCALAR_MULTIPLY_HIGH] = {"multiply_high", 2, ON_INT32, NULL},
    [SCALAR_SHIFT_ROUND] = {"shift_round", 2, ON_INT32, NULL},
    [SCALAR_LEADING_ZEROS] = {"leading_zeros", 1, ON_INT32, NULL},
    [SCALAR_FLOOR] = {"floor", 1, ON_FLOATS, floor},
    [SCALAR_CEIL] = {"ceil", 1, ON_FLOATS, ceil},
    [SCALAR_ROUND_EVEN] = {"nearbyint", 1, ON_FLOATS, nearbyint},
    [SCALAR_ROUND_AWAY] = {"round", 1, ON_FLOATS, round},
    [SCALAR_SQRT] = {"sqrt", 1, ON_FLOATS, sqrt},
    [SCALAR_EXP] = {"exp", 1, ON_FLOATS, exp},
    [SCALAR_EXPM1] = {"expm1", 1, ON_FLOATS, expm1},
    [SCALAR_LOG] = {"log", 1, ON_FLOATS, log},
    [SCALAR_LOG1P] = {"log1p", 1, ON_FLOATS, log1p},
    [SCALAR_ERF] = {"erf", 1, ON_FLOATS, erf},
    [SCALAR_SIN] = {"sin", 1, ON_FLOATS, sin},
    [SCALAR_COS] = {"cos", 1, ON_FLOATS, cos},
    [SCALAR_TAN] = {"tan", 1, ON_FLOATS, tan},
    [SCALAR_ASIN] = {"asin", 1, ON_FLOATS, asin},
    [SCALAR_ACOS] = {"acos", 1, ON_FLOATS, acos},
    [SCALAR_ATAN] = {"atan", 1, ON_FLOATS, atan},
    [SCALAR_ATAN2] = {"atan2", 2, ON_FLOATS, NULL},
    [SCALAR_SINH] = {"sinh", 1, ON_FLOATS, sinh},
    [SCALAR_COSH] = {"cosh", 1, ON_FLOATS, cosh},
    [SCALAR_TANH] = {"tanh", 1, ON_FLOATS, tanh},
    [SCALAR_ASINH] = {"asinh", 1, ON_FLOATS, asinh},
    [SCALAR_ACOSH] = {"acosh", 1, ON_FLOATS, acosh},
    [SCALAR_ATANH] = {"atanh", 1, ON_FLOATS, atanh},
};

const char *scalar_name(ScalarOp op)
{
    return scalars[op].name;
}

int scalar_arity(ScalarOp op)
{
    return scalars[op].arity;
}

bool scalar_is_comparison(ScalarOp op)
{
    return op >= SCALAR_EQUAL && op <= SCALAR_LESS_EQUAL;
}

bool scalar_accepts(ScalarOp op, DType dtype)
{
    if (dtype_is_storage(dtype))
        return scalar_is_cast(op) || op == SCALAR_SELECT;
    switch (scalars[op].domain) {
    case ON_ANY:
        return true;
    case ON_NUMBERS:
        return dtype != DTYPE_BOOL;
    case ON_BITS:
        return !dtype_is_float(dtype);
    case ON_INT32:
        return dtype == DTYPE_INT32;
    case ON_FLOATS:
        return dtype_is_float(dtype);
    }
    return false;
}

static bool is_less(DType dtype, Value a, Value b)
{
    if (dtype_is_float(dtype))
        return a.real < b.real;
    return dtype == DTYPE_UINT64 ? (uint64_t)a.integer < (uint64_t)b.integer
                                 : a.integer < b.integer;
}

static bool compare(ScalarOp op, DType dtype, Value a, Value b)
{
    bool equal = dtype_is_float(dtype) ? a.real == b.real : a.integer == b.integer;
    if (op == SCALAR_EQUAL || op == SCALAR_NOT_EQUAL)
        return equal == (op == SCALAR_EQUAL);
    return is_less(dtype, a, b) || (equal && op == SCALAR_LESS_EQUAL);
}

static Value extreme(ScalarOp op, DType dtype, Value a, Value b)
{
    if (dtype_is_float(dtype) && isnan(b.real))
        return b;
    return (op == SCALAR_MINIMUM ? is_less(dtype, b, a) : is_less(dtype, a, b)) ? b : a;
}

static double apply_real(ScalarOp op, double a, double b)
{
    if (scalars[op].function)
        return scalars[op].function(a);
    switch ((int)op) {
    case SCALAR_ADD:
        return a + b;
    case SCALAR_SUBTRACT:
        return a - b;
    case SCALAR_MULTIPLY:
        return a * b;
    case SCALAR_DIVIDE:
        return a / b;
    case SCALAR_REMAINDER:
        return fmod(a, b);
    case SCALAR_POWER:
        return pow(a, b);
    case SCALAR_ATAN2:
        return atan2(a, b);
    }
    assert(op == SCALAR_NEGATE);
    return -a;
}

static uint64_t divide(ScalarOp op, bool is_signed, uint64_t a, uint64_t b)
{
    bool quotient = op == SCALAR_DIVIDE;
    if (b == 0)
        return 0;
    if (!is_signed)
        return quotient ? a / b : a % b;
    if ((int64_t)b == -1)
        return quotient ? -a : 0;
    return (uint64_t)(quotient ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static uint64_t power(bool is_signed, uint64_t base, uint64_t exponent)
{
    if (is_signed && (int64_t)exponent < 0 && base != 1 && (int64_t)base != -1)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static uint64_t apply_bits(ScalarOp op, DType dtype, uint64_t a, uint64_t b)
{
    switch ((int)op) {
    case SCALAR_AND:
        return a & b;
    case SCALAR_OR:
        return a | b;
    case SCALAR_XOR:
        return a ^ b;
    case SCALAR_NOT:
        return dtype == DTYPE_BOOL ? !a : ~a;
    case SCALAR_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    case SCALAR_SHIFT_RIGHT:
        if (dtype_is_signed(dtype))
            return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
        return b < 64 ? a >> b : 0;
    case SCALAR_MULTIPLY_HIGH:
        return (uint64_t)fixed_multiply_high((int32_t)a, (int32_t)b);
    case SCALAR_SHIFT_ROUND:
        return (uint64_t)fixed_shift_round((int32_t)a, (int32_t)b);
    }
    assert(op == SCALAR_LEADING_ZEROS);
    return (uint32_t)a ? (uint64_t)__builtin_clz((uint32_t)a) : 32;
}

static uint64_t apply_integer(ScalarOp op, DType dtype, uint64_t a, uint64_t b)
{
    switch ((int)op) {
    case SCALAR_ADD:
        return a + b;
    case SCALAR_SUBTRACT:
        return a - b;
    case SCALAR_MULTIPLY:
        return a * b;
    case SCALAR_DIVIDE:
    case SCALAR_REMAINDER:
        return divide(op, dtype_is_signed(dtype), a, b);
    case SCALAR_POWER:
        return power(dtype_is_signed(dtype), a, b);
    case SCALAR_NEGATE:
        return -a;
    case SCALAR_ABSOLUTE:
        return dtype_is_signed(dtype) && (int64_t)a < 0 ? -a : a;
    }
    return apply_bits(op, dtype, a, b);
}

Value scalar_apply(ScalarOp op, DType dtype, const Value *operands)
{
    Value a = operands[0], b = operands[scalars[op].arity > 1];
    if (op == SCALAR_SELECT)
        return operands[a.integer ? 1 : 2];
    if (scalar_is_comparison(op))
        return (Value){.integer = compare(op, dtype, a, b)};
    if (op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM)
        return extreme(op, dtype, a, b);
    if (dtype_is_float(dtype))
        return value_of_real(dtype, apply_real(op, a.real, b.real));
    uint64_t bits = apply_integer(op, dtype, (uint64_t)a.integer, (uint64_t)b.integer);
    return value_of_integer(dtype, (int64_t)bits);
}

bool scalar_is_cast(ScalarOp op)
{
    return op == SCALAR_CAST || op == SCALAR_BIT_CAST;
}

Value scalar_convert(ScalarOp op, Value value, DType from, DType to)
{
    if (op == SCALAR_CAST)
        return value_cast(value, from, to);
    uint64_t bits = 0;
    value_store(from, &bits, value);
    return value_load(to, &bits);
}

Value scalar_identity(ScalarOp op, DType dtype)
{
    if (op == SCALAR_MINIMUM)
        return value_of_real(dtype, INFINITY);
    if (op == SCALAR_MAXIMUM)
        return value_of_real(dtype, dtype == DTYPE_BOOL ? 0 : -INFINITY);
    return value_of_integer(dtype, op == SCALAR_AND ? -1 : op == SCALAR_MULTIPLY);
}
