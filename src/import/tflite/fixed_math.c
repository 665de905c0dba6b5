#include "import/tflite/fixed_math.h"

#include <math.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "op/map.h"

enum { ROOT_HALF = 1518500250 }; /* Q0 */

Node *build_rescale(Graph *g, Node *x, FixedScale scale)
{
    return build_requantize(g, x, &scale, 1, narrowing_to(DTYPE_INT32, 0));
}

static Node *positive_part(Graph *g, Node *x)
{
    return build_with(g, SCALAR_MAXIMUM, x, 0);
}

/* constant - x */
static Node *subtract_from(Graph *g, double constant, Node *x)
{
    return build_subtract(g, build_like(g, x, constant), x);
}

Node *build_rescale_by(Graph *g, Node *x, Node *multiplier, Node *shift)
{
    x = build_binary(g, SCALAR_SHIFT_LEFT, x, positive_part(g, shift));
    x = build_binary(g, SCALAR_MULTIPLY_HIGH, x, multiplier);
    return build_binary(g, SCALAR_SHIFT_ROUND, x, positive_part(g, subtract_from(g, 0, shift)));
}

Node *build_narrow(Graph *g, Node *x, Narrowing to)
{
    x = build_replaceable_clamp(g, x, (double)(to.low - to.zero), (double)(to.high - to.zero));
    if (to.zero || g->cx->replaces_weights)
        x = build_with_replaceable(g, SCALAR_ADD, x, (double)to.zero);
    return build_cast(g, x, (DType)to.dtype);
}

Node *build_requantize_wide(Graph *g, Node *x, const FixedScale *scales, int64_t count,
                            Narrowing to)
{
    int64_t *multipliers = NEW_ARRAY(g->cx, int64_t, count);
    int64_t *halves = NEW_ARRAY(g->cx, int64_t, count), *shifts = NEW_ARRAY(g->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        if (scales[i].shift >= 15)
            graph_fail(g, "its output's scale is too small for those of its inputs");
        multipliers[i] = smaller(((int64_t)scales[i].multiplier + (1 << 15)) >> 16, INT16_MAX);
        shifts[i] = 15 - scales[i].shift;
        halves[i] = INT64_C(1) << (shifts[i] - 1);
    }
    Type type = TYPE(DTYPE_INT64, count);
    x = build_multiply(g, x, build_replaceable(g, build_array(g, type, multipliers)));
    x = build_add(g, x, build_replaceable(g, build_array(g, type, halves)));
    x = build_binary(g, SCALAR_SHIFT_RIGHT, x, build_replaceable(g, build_array(g, type, shifts)));
    return build_narrow(g, build_cast(g, x, DTYPE_INT32), to);
}

Node *build_shift_round(Graph *g, Node *x, int bits)
{
    if (bits == 0)
        return x;
    if (x->type.dtype == DTYPE_INT32)
        return build_with(g, SCALAR_SHIFT_ROUND, x, bits);
    Node *negative = build_cast(g, build_with(g, SCALAR_LESS, x, 0), x->type.dtype);
    x = build_subtract(g, build_with(g, SCALAR_ADD, x, ldexp(1, bits - 1)), negative);
    return build_with(g, SCALAR_SHIFT_RIGHT, x, bits);
}

static Node *constant(Graph *g, int32_t value)
{
    return build_integer(g, DTYPE_INT32, value);
}

static Node *times(Graph *g, Node *a, Node *b)
{
    return build_binary(g, SCALAR_MULTIPLY_HIGH, a, b);
}

static Node *times_constant(Graph *g, Node *a, int32_t value)
{
    return times(g, a, constant(g, value));
}

static Node *plus_constant(Graph *g, Node *a, int32_t value)
{
    return build_add(g, a, constant(g, value));
}

/* x * 2^shift, saturating. */
static Node *raise_by(Graph *g, Node *x, Node *shift)
{
    x = build_cast(g, x, DTYPE_INT64);
    x = build_binary(g, SCALAR_SHIFT_LEFT, x, build_cast(g, shift, DTYPE_INT64));
    return build_cast(g, build_clamp(g, x, INT32_MIN, INT32_MAX), DTYPE_INT32);
}

static Node *raised(Graph *g, Node *x, int shift)
{
    return raise_by(g, x, build_like(g, x, shift));
}

/* 2 / (1 + x), from Q0 to Q2, by Newton's method from the line 48/17 - 32/17 * divisor. */
static Node *twice_reciprocal(Graph *g, Node *x)
{
    Node *divisor = plus_constant(g, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), 1 << 30);
    Node *guess = plus_constant(g, times_constant(g, divisor, -1010580540), 1515870810);
    for (int i = 0; i < 3; i++) {
        Node *product = times(g, divisor, guess);
        Node *error = build_subtract(g, constant(g, 1 << 29), product);
        guess = build_add(g, guess, raised(g, times(g, guess, error), 2));
    }
    return guess;
}

Node *build_fixed_reciprocal(Graph *g, Node *x)
{
    return raised(g, twice_reciprocal(g, x), 1);
}

/* Five steps of Newton's method in Q3, for x scaled into [2^27, 2^29). */
static Node *inverse_sqrt_normalized(Graph *g, Node *x)
{
    Node *half = build_shift_round(g, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), 1);
    Node *guess = constant(g, 1 << 28);
    for (int i = 0; i < 5; i++) {
        Node *cube = raised(g, times(g, times(g, guess, guess), guess), 6);
        Node *grown = times_constant(g, guess, 3 << 27);
        guess = raised(g, build_subtract(g, grown, times(g, half, cube)), 3);
    }
    return times_constant(g, guess, ROOT_HALF);
}

Node *build_fixed_inverse_sqrt(Graph *g, Node *x, Node **shift)
{
    /* x is scaled by 4^pairs, where pairs may be -1. */
    Node *spare_bits = build_with(g, SCALAR_SUBTRACT, build_unary(g, SCALAR_LEADING_ZEROS, x), 3);
    Node *pairs = build_with(g, SCALAR_SHIFT_RIGHT, spare_bits, 1);
    Node *bits = build_with(g, SCALAR_MULTIPLY, pairs, 2);
    Node *scaled = build_binary(g, SCALAR_SHIFT_LEFT, x, positive_part(g, bits));
    scaled =
        build_binary(g, SCALAR_SHIFT_RIGHT, scaled, positive_part(g, subtract_from(g, 0, bits)));

    Node *exponent = build_with(g, SCALAR_SUBTRACT, pairs, 11);
    Node *root = inverse_sqrt_normalized(g, scaled);
    root = build_binary(g, SCALAR_SHIFT_LEFT, root, positive_part(g, exponent));
    *shift = build_with(g, SCALAR_MINIMUM, exponent, 0);
    Node *tiny = build_with(g, SCALAR_LESS_EQUAL, x, 1);
    return build_select(g, tiny, build_like(g, root, INT32_MAX), root);
}

/* log(x / 2^(-1/4)) for x in [2^(-1/2), 1), from Q0 to Q6, by a rational function. */
static Node *log_of_fraction(Graph *g, Node *x)
{
    const int32_t centre = 1805811301;
    Node *mean = plus_constant(g, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), (centre + 1) / 2);
    Node *offset = build_with(g, SCALAR_MULTIPLY, plus_constant(g, x, -centre), 2);
    Node *square = times(g, offset, offset);
    Node *cubic = times_constant(g, times(g, offset, square), 117049297);
    Node *numerator = build_add(g, times(g, offset, x), cubic);
    Node *series = build_add(g, offset, times_constant(g, square, 127690142));
    series = times(g, mean, plus_constant(g, series, 1057819769));
    Node *inverse =
        build_fixed_reciprocal(g, build_add(g, series, times_constant(g, offset, 638450708)));
    return times(g, build_shift_round(g, numerator, 6), inverse);
}

/* The exponent 12 - zeros + quarters / 4, in Q6. */
static Node *exponent_in_quarters(Graph *g, Node *zeros, int quarters)
{
    Node *whole = build_with(g, SCALAR_MULTIPLY, subtract_from(g, 12, zeros), 1 << 25);
    return build_with(g, SCALAR_ADD, whole, quarters * (1 << 23));
}

/* x is split into a power of the root of 2 and a fraction in two ways, of which one saturates. */
Node *build_fixed_log(Graph *g, Node *x)
{
    const int32_t log_two = 1488522236;
    Node *zeros = build_unary(g, SCALAR_LEADING_ZEROS, x);
    Node *odd = raise_by(g, x, build_with(g, SCALAR_SUBTRACT, zeros, 1));
    odd = raised(g, times_constant(g, odd, ROOT_HALF), 1);
    Node *room = build_unary(g, SCALAR_LEADING_ZEROS, times_constant(g, x, ROOT_HALF));
    room = build_with(g, SCALAR_SUBTRACT, room, 1);
    Node *fraction = build_binary(g, SCALAR_MINIMUM, odd, raise_by(g, x, room));

    Node *exponent = exponent_in_quarters(g, zeros, 1);
    exponent = build_binary(g, SCALAR_MAXIMUM, exponent, exponent_in_quarters(g, room, -1));
    Node *whole = times_constant(g, exponent, log_two);
    return raised(g, build_add(g, whole, log_of_fraction(g, fraction)), 1);
}
