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

Node *build_saturate_16(Graph *g, Node *x)
{
    return build_clamp(g, x, INT16_MIN, INT16_MAX);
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

Node *build_multiply_high_16(Graph *g, Node *a, Node *b)
{
    Node *nudged = build_with(g, SCALAR_ADD, build_multiply(g, a, b), 1 << 14);
    return build_with(g, SCALAR_SHIFT_RIGHT, nudged, 15);
}

/* Arithmetic on numbers of 16 or 32 bits. */
typedef struct {
    Graph *g;
    int bits;
} Width;

/* Constants are given in 32 bits. */
static Node *constant(Width width, int32_t value)
{
    return build_integer(width.g, DTYPE_INT32, fixed_shift_round(value, 32 - width.bits));
}

static Node *times(Width width, Node *a, Node *b)
{
    return width.bits == 16 ? build_multiply_high_16(width.g, a, b)
                            : build_binary(width.g, SCALAR_MULTIPLY_HIGH, a, b);
}

static Node *times_constant(Width width, Node *a, int32_t value)
{
    return times(width, a, constant(width, value));
}

static Node *plus_constant(Width width, Node *a, int32_t value)
{
    return build_add(width.g, a, constant(width, value));
}

/* x * 2^shift, saturating. */
static Node *raise_by(Width width, Node *x, Node *shift)
{
    Graph *g = width.g;
    if (width.bits == 16)
        return build_saturate_16(g, build_binary(g, SCALAR_SHIFT_LEFT, x, shift));
    x = build_cast(g, x, DTYPE_INT64);
    x = build_binary(g, SCALAR_SHIFT_LEFT, x, build_cast(g, shift, DTYPE_INT64));
    return build_cast(g, build_clamp(g, x, INT32_MIN, INT32_MAX), DTYPE_INT32);
}

static Node *raised(Width width, Node *x, int shift)
{
    return raise_by(width, x, build_like(width.g, x, shift));
}

/* 2 / (1 + x), from Q0 to Q2, by Newton's method from the line 48/17 - 32/17 * divisor. */
static Node *twice_reciprocal(Width width, Node *x)
{
    Graph *g = width.g;
    Node *divisor = plus_constant(width, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), 1 << 30);
    Node *guess = plus_constant(width, times_constant(width, divisor, -1010580540), 1515870810);
    for (int i = 0; i < 3; i++) {
        Node *product = times(width, divisor, guess);
        Node *error = build_subtract(g, constant(width, 1 << 29), product);
        guess = build_add(g, guess, raised(width, times(width, guess, error), 2));
    }
    return guess;
}

Node *build_fixed_reciprocal(Graph *g, Node *x)
{
    Width width = {g, 32};
    return raised(width, twice_reciprocal(width, x), 1);
}

/* Five steps of Newton's method in Q3, for x scaled into [2^27, 2^29). */
static Node *inverse_sqrt_normalized(Graph *g, Node *x)
{
    Width width = {g, 32};
    Node *half = build_shift_round(g, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), 1);
    Node *guess = constant(width, 1 << 28);
    for (int i = 0; i < 5; i++) {
        Node *cube = raised(width, times(width, times(width, guess, guess), guess), 6);
        Node *grown = times_constant(width, guess, 3 << 27);
        guess = raised(width, build_subtract(g, grown, times(width, half, cube)), 3);
    }
    return times_constant(width, guess, ROOT_HALF);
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
    Width width = {g, 32};
    Node *mean = plus_constant(width, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), (centre + 1) / 2);
    Node *offset = build_with(g, SCALAR_MULTIPLY, plus_constant(width, x, -centre), 2);
    Node *square = times(width, offset, offset);
    Node *cubic = times_constant(width, times(width, offset, square), 117049297);
    Node *numerator = build_add(g, times(width, offset, x), cubic);
    Node *series = build_add(g, offset, times_constant(width, square, 127690142));
    series = times(width, mean, plus_constant(width, series, 1057819769));
    Node *inverse =
        build_fixed_reciprocal(g, build_add(g, series, times_constant(width, offset, 638450708)));
    return times(width, build_shift_round(g, numerator, 6), inverse);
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
    Width width = {g, 32};
    Node *zeros = build_unary(g, SCALAR_LEADING_ZEROS, x);
    Node *odd = raise_by(width, x, build_with(g, SCALAR_SUBTRACT, zeros, 1));
    odd = raised(width, times_constant(width, odd, ROOT_HALF), 1);
    Node *room = build_unary(g, SCALAR_LEADING_ZEROS, times_constant(width, x, ROOT_HALF));
    room = build_with(g, SCALAR_SUBTRACT, room, 1);
    Node *fraction = build_binary(g, SCALAR_MINIMUM, odd, raise_by(width, x, room));

    Node *exponent = exponent_in_quarters(g, zeros, 1);
    exponent = build_binary(g, SCALAR_MAXIMUM, exponent, exponent_in_quarters(g, room, -1));
    Node *whole = times_constant(width, exponent, log_two);
    return raised(width, build_add(g, whole, log_of_fraction(g, fraction)), 1);
}

/* exp(x) for x in [-1/4, 0), in Q0, by a Taylor series around -1/8. */
static Node *exp_of_quarter_16(Width width, Node *x)
{
    const int32_t exp_of_eighth = 1895147668, third = 715827883;
    Graph *g = width.g;
    x = plus_constant(width, x, 1 << 28);
    Node *square = times(width, x, x), *cube = times(width, square, x);
    Node *series = build_add(g, build_shift_round(g, times(width, square, square), 2), cube);
    series = build_shift_round(g, build_add(g, times_constant(width, series, third), square), 1);
    series = times_constant(width, build_add(g, x, series), exp_of_eighth);
    return build_saturate_16(g, plus_constant(width, series, exp_of_eighth));
}

/* exp(-|x|), for x other than 0. If another training may give it other integer bits, it has the
 * steps that any of those needs, and masks that leave some of them idle. */
static Node *decay_16(Width width, Node *x, int integer_bits, bool may_change)
{
    enum { MOST_STEPS = 7 };
    Graph *g = width.g;
    Node *(*with)(Graph *, ScalarOp, Node *, double) =
        may_change ? build_with_replaceable : build_with;
    int quarter = 1 << (13 - integer_bits), steps = (int)smaller(integer_bits + 2, MOST_STEPS);
    x = subtract_from(g, 0, build_unary(g, SCALAR_ABSOLUTE, x));
    Node *fraction = with(g, SCALAR_AND, x, quarter - 1);
    fraction = with(g, SCALAR_SUBTRACT, fraction, quarter);
    Node *result = exp_of_quarter_16(width, with(g, SCALAR_MULTIPLY, fraction, 1 << integer_bits));
    Node *quarters = build_subtract(g, fraction, x);
    for (int bit = 0; bit < (may_change ? MOST_STEPS : steps); bit++) {
        int32_t factor = (int32_t)llround(exp(-ldexp(1, bit - 2)) * 0x1p31);
        Node *masked = with(g, SCALAR_AND, quarters, bit < steps ? quarter << bit : 0);
        Node *clear = build_with(g, SCALAR_EQUAL, masked, 0);
        result = build_select(g, clear, result, times_constant(width, result, factor));
    }
    if (integer_bits <= 5 && !may_change)
        return result;
    Node *vanishes = with(g, SCALAR_LESS, x, integer_bits > 5 ? -128 * quarter : INT32_MIN);
    return build_select(g, vanishes, build_like(g, result, 0), result);
}

/* A function from its value at |x|, given that f(x) + f(-x) = `total` and f(0) = `middle`. */
static Node *mirrored(Graph *g, Node *x, Node *of_magnitude, double total, double middle)
{
    Node *opposite = subtract_from(g, total, of_magnitude);
    Node *result = build_select(g, build_with(g, SCALAR_LESS, x, 0), opposite, of_magnitude);
    Node *zero = build_with(g, SCALAR_EQUAL, x, 0);
    return build_select(g, zero, build_like(g, result, middle), result);
}

Node *build_fixed_sigmoid_16(Graph *g, Node *x, int integer_bits)
{
    Width width = {g, 16};
    Node *upper =
        raised(width, twice_reciprocal(width, decay_16(width, x, integer_bits, false)), 1);
    return mirrored(g, x, upper, INT16_MAX, 1 << 14);
}

Node *build_fixed_tanh_16(Graph *g, Node *x, int integer_bits, bool may_change)
{
    Width width = {g, 16};
    Node *upper = twice_reciprocal(width, decay_16(width, x, integer_bits + 1, may_change));
    return mirrored(g, x, raised(width, plus_constant(width, upper, -(1 << 29)), 2), 0, 0);
}
