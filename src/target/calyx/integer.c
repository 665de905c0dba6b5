#include "target/calyx/integer.h"

#include <float.h>
#include <math.h>

#include "target/calyx/number.h"

enum { MAX_LITERAL_EXPONENT = 64 };

Net *integer_cast(Netlist *n, Net *a, DType dtype)
{
    if (dtype == DTYPE_BOOL)
        return a->width == 1 && !a->is_signed ? a : net_not(n, net_equal(n, a, net_literal(n, 0)));
    Number number = number_of_integer(dtype);
    return net_wrap(n, a, number.width, number.is_signed);
}

static bool is_power_of_two(const Net *net)
{
    return net->kind == NET_LITERAL && net->value > 0 && !(net->value & (net->value - 1));
}

/* By a literal, this is Granlund and Montgomery's multiplication by a rounded-up reciprocal. */
static Net *divide_magnitudes(Netlist *n, Net *a, Net *b)
{
    if (is_power_of_two(b))
        return net_scale(n, a, 1 - b->width);
    int bits = a->width + b->width;
    if (b->kind == NET_LITERAL && b->value && bits < 63) {
        Net *reciprocal = net_literal(n, (INT64_C(1) << bits) / b->value + 1);
        return net_scale(n, net_multiply(n, a, reciprocal), -bits);
    }
    Net *zero = net_literal(n, 0);
    return net_select(n, net_equal(n, b, zero), zero, net_divide(n, a, b, a->width));
}

static Net *divide(Netlist *n, Net *a, Net *b)
{
    Net *negative = net_bitwise(n, NET_XOR, net_is_negative(n, a), net_is_negative(n, b));
    return net_negate_if(n, negative, divide_magnitudes(n, net_absolute(n, a), net_absolute(n, b)));
}

/* Has the dividend's sign. */
static Net *integer_remainder(Netlist *n, Net *a, Net *b)
{
    Net *dividend = net_absolute(n, a), *divisor = net_absolute(n, b), *rest;
    Net *zero = net_literal(n, 0);
    if (is_power_of_two(divisor) && divisor->width > 1) {
        rest = net_wrap(n, dividend, divisor->width - 1, false);
    } else {
        Net *whole = net_multiply(n, divide_magnitudes(n, dividend, divisor), divisor);
        rest = net_assume(n, net_subtract(n, dividend, whole),
                          (Bounds){0, fmax(divisor->bounds.high - 1, 0)});
    }
    return net_select(n, net_equal(n, b, zero), zero,
                      net_negate_if(n, net_is_negative(n, a), rest));
}

static Net *power(Netlist *n, DType dtype, Net *base, const Net *exponent)
{
    if (exponent->kind != NET_LITERAL || exponent->value < 0 ||
        exponent->value > MAX_LITERAL_EXPONENT)
        return NULL;
    Net *result = net_literal(n, 1);
    for (int64_t rest = exponent->value; rest; rest /= 2) {
        if (rest % 2)
            result = integer_cast(n, net_multiply(n, result, base), dtype);
        base = integer_cast(n, net_multiply(n, base, base), dtype);
    }
    return result;
}

/* A negative amount shifts everything out, as a large one does. */
static Net *shift_amount(Netlist *n, Net *amount, DType dtype)
{
    int width = number_of_integer(dtype).width;
    return net_minimum(n, net_wrap(n, amount, width, false), net_literal(n, width));
}

static Net *multiply_high(Netlist *n, Net *a, Net *b)
{
    Net *nudged = net_add(n, net_multiply(n, a, b), net_power_of_two(n, 30));
    return net_minimum(n, net_scale(n, nudged, -31), net_literal(n, INT32_MAX));
}

static Net *shift_round(Netlist *n, Net *a, Net *amount)
{
    Net *zero = net_literal(n, 0);
    amount = net_minimum(n, net_maximum(n, amount, zero), net_literal(n, 33));
    Net *half = net_scale(n, net_shift_left(n, net_literal(n, 1), amount), -1);
    Net *down = net_bitwise(n, NET_AND, net_is_negative(n, a), net_less(n, zero, amount));
    return net_shift_right(n, net_add(n, a, net_subtract(n, half, down)), amount);
}

Net *integer_normalize(Netlist *n, Net *a, int width, Net **distance)
{
    *distance = net_literal(n, 0);
    for (int step = 1 << (bits_to_count(width - 1) - 1); step && width > 1; step /= 2) {
        Net *has_room = net_less(n, a, net_power_of_two(n, width - step));
        a = net_select(n, has_room, net_wrap(n, net_scale(n, a, step), width, false), a);
        *distance =
            net_bitwise(n, NET_OR, *distance, net_multiply(n, has_room, net_literal(n, step)));
    }
    return a;
}

static Net *leading_zeros(Netlist *n, Net *a)
{
    Net *distance;
    integer_normalize(n, net_wrap(n, a, 32, false), 32, &distance);
    return net_select(n, net_equal(n, a, net_literal(n, 0)), net_literal(n, 32), distance);
}

Net *integer_round_even(Netlist *n, Net *a, int bits)
{
    if (bits == 0)
        return a;
    Net *odd = net_wrap(n, net_scale(n, a, -bits), 1, false);
    Net *below_half = net_subtract(n, net_power_of_two(n, bits - 1), net_literal(n, 1));
    return net_scale(n, net_add(n, net_add(n, a, below_half), odd), -bits);
}

Net *integer_round_as_float(Netlist *n, Net *a)
{
    Net *size = net_absolute(n, a), *one = net_literal(n, 1);
    Net *dropped = net_scale(n, size, -FLT_MANT_DIG);
    for (int step = 1, width = dropped->width; step < width; step *= 2)
        dropped = net_bitwise(n, NET_OR, dropped, net_scale(n, dropped, -step));
    Net *last_kept = net_bitwise(n, NET_AND, size, net_add(n, dropped, one));
    Net *odd = integer_cast(n, last_kept, DTYPE_BOOL);
    size = net_add(n, size, net_scale(n, net_add(n, dropped, odd), -1));
    size = net_bitwise(n, NET_XOR, size, net_bitwise(n, NET_AND, size, dropped));
    return net_negate_if(n, net_is_negative(n, a), size);
}

static Net *apply_to_bits(Netlist *n, ScalarOp op, DType dtype, Net *a, Net *b)
{
    switch ((int)op) {
    case SCALAR_AND:
        return net_bitwise(n, NET_AND, a, b);
    case SCALAR_OR:
        return net_bitwise(n, NET_OR, a, b);
    case SCALAR_XOR:
        return net_bitwise(n, NET_XOR, a, b);
    case SCALAR_NOT:
        return dtype == DTYPE_BOOL ? net_not(n, a) : net_subtract(n, net_literal(n, -1), a);
    case SCALAR_SHIFT_LEFT:
        return net_shift_left(n, a, shift_amount(n, b, dtype));
    case SCALAR_SHIFT_RIGHT:
        return net_shift_right(n, a, shift_amount(n, b, dtype));
    case SCALAR_MULTIPLY_HIGH:
        return multiply_high(n, a, b);
    case SCALAR_SHIFT_ROUND:
        return shift_round(n, a, b);
    case SCALAR_LEADING_ZEROS:
        return leading_zeros(n, a);
    }
    return NULL;
}

static Net *apply_exactly(Netlist *n, ScalarOp op, DType dtype, Net *const *operands)
{
    Net *a = operands[0], *b = operands[scalar_arity(op) > 1];
    switch ((int)op) {
    case SCALAR_SELECT:
        return net_select(n, a, b, operands[2]);
    case SCALAR_ADD:
        return net_add(n, a, b);
    case SCALAR_SUBTRACT:
        return net_subtract(n, a, b);
    case SCALAR_MULTIPLY:
        return net_multiply(n, a, b);
    case SCALAR_DIVIDE:
        return divide(n, a, b);
    case SCALAR_REMAINDER:
        return integer_remainder(n, a, b);
    case SCALAR_POWER:
        return power(n, dtype, a, b);
    case SCALAR_MINIMUM:
        return net_minimum(n, a, b);
    case SCALAR_MAXIMUM:
        return net_maximum(n, a, b);
    case SCALAR_NEGATE:
        return net_subtract(n, net_literal(n, 0), a);
    case SCALAR_ABSOLUTE:
        return net_absolute(n, a);
    case SCALAR_EQUAL:
        return net_equal(n, a, b);
    case SCALAR_NOT_EQUAL:
        return net_not(n, net_equal(n, a, b));
    case SCALAR_LESS:
        return net_less(n, a, b);
    case SCALAR_LESS_EQUAL:
        return net_not(n, net_less(n, b, a));
    }
    return apply_to_bits(n, op, dtype, a, b);
}

Net *integer_apply(Netlist *n, ScalarOp op, DType dtype, Net *const *operands)
{
    Net *exact = apply_exactly(n, op, dtype, operands);
    return !exact || dtype_is_float(dtype) ? exact : integer_cast(n, exact, dtype);
}
