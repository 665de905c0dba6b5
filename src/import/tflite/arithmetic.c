/* Elementwise operators of two or more operands. */
#include <math.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/quantized.h"
#include "op/checked.h"

enum { ACTIVATION_FIELD, POWER_OF_TWO_FIELD };

static Fused fused_activation(const Step *step)
{
    return step_option_byte(step, ACTIVATION_FIELD);
}

static Node *plain_binary(const Step *step, ScalarOp op)
{
    Node *a = step_plain_input(step, 0), *b = step_plain_input(step, 1);
    return build_binary(step->g, op, a, b);
}

static Node *convert_plain(Step *step)
{
    return step_activate(step, plain_binary(step, step->builtin->variant), fused_activation(step));
}

static void require_quantized_pair(const Step *step, size_t most_bytes)
{
    step_require_bytes(step, 0, most_bytes);
    step_require_bytes(step, 1, most_bytes);
}

/* Sums: operands are brought to twice the largest of their scales, with room for a fraction. */

static double common_scale(const Step *step, int count)
{
    float largest = 0;
    for (int i = 0; i < count; i++)
        largest = fmaxf(largest, step_input_affine(step, i).scale);
    return 2.0 * largest;
}

static FixedScale term_scale(const Step *step, int position, double common)
{
    return step_fixed_scale(step, step_input_affine(step, position).scale / common);
}

static Node *rescaled_term(const Step *step, int position, int headroom, double common)
{
    Node *x =
        build_with(step->g, SCALAR_MULTIPLY, step_centred_input(step, position), 1 << headroom);
    return build_rescale(step->g, x, term_scale(step, position, common));
}

static FixedScale sum_scale(const Step *step, int headroom, double common)
{
    return step_fixed_scale(step, common / ldexp(step_output_affine(step).scale, headroom));
}

static bool power_of_two(float scale, int *exponent)
{
    *exponent = (int)lroundf(log2f(scale));
    return fabsf(log2f(scale) - (float)*exponent) < 1e-3F;
}

/* An older form for int16, where an operand only needs a shift. NULL if it does not apply. */
static Node *add_by_shifts(const Step *step)
{
    Graph *g = step->g;
    int to, from[2];
    if (!flat_integer(step->source->options, POWER_OF_TWO_FIELD, DTYPE_UINT8,
                      step->source->options.at != 0) ||
        !power_of_two(step_output_affine(step).scale, &to))
        return NULL;
    Node *terms[2];
    for (int i = 0; i < 2; i++) {
        if (!power_of_two(step_input_affine(step, i).scale, &from[i]) || from[i] > to)
            return NULL;
        terms[i] = build_shift_round(g, step_centred_input(step, i), to - from[i]);
    }
    Node *sum = build_binary(g, step->builtin->variant, terms[0], terms[1]);
    return build_narrow(g, sum, step_narrowing(step, fused_activation(step)));
}

static Node *convert_add(Step *step)
{
    if (!step_is_quantized(step, 0))
        return convert_plain(step);
    require_quantized_pair(step, 2);
    bool wide = step_output_dtype(step) == DTYPE_INT16;
    Node *shifted = wide ? add_by_shifts(step) : NULL;
    if (shifted)
        return shifted;
    int headroom = wide ? 15 : 20;
    double common = common_scale(step, 2);
    RescaledAdd add = {.to = step_narrowing(step, fused_activation(step)),
                       .headroom = headroom,
                       .subtract = step->builtin->variant == SCALAR_SUBTRACT};
    for (int i = 0; i < 2; i++) {
        add.zeros[i] = step_input_affine(step, i).zero;
        add.scales[i] = term_scale(step, i, common);
    }
    add.output_scale = sum_scale(step, headroom, common);
    Node *a = step_input(step, 0), *b = step_input(step, 1);
    return build_rescaled_add(step->g, a, b, add);
}

/* As much as ADD has, less what a sum of `terms` 8-bit values needs. */
static int headroom_for(int64_t terms)
{
    return (int)fmax(0, fmin(20, 23 - ceil(log2((double)terms + 1))));
}

static Node *convert_add_n(Step *step)
{
    Graph *g = step->g;
    int count = step->source->inputs.count;
    if (!step_is_quantized(step, 0)) {
        Node *sum = step_input(step, 0);
        for (int i = 1; i < count; i++)
            sum = build_add(g, sum, step_plain_input(step, i));
        return sum;
    }
    int headroom = headroom_for(count);
    double common = common_scale(step, count);
    Node *sum = NULL;
    for (int i = 0; i < count; i++) {
        step_require_bytes(step, i, 1);
        Node *term = rescaled_term(step, i, headroom, common);
        sum = sum ? build_add(g, sum, term) : term;
    }
    FixedScale scale = sum_scale(step, headroom, common);
    return build_requantize(g, sum, &scale, 1, step_narrowing(step, FUSED_NONE));
}

static Node *convert_squared_difference(Step *step)
{
    enum { HEADROOM = 7 };
    Graph *g = step->g;
    if (!step_is_quantized(step, 0)) {
        Node *difference = plain_binary(step, SCALAR_SUBTRACT);
        return build_multiply(g, difference, difference);
    }
    require_quantized_pair(step, 1);
    double common = common_scale(step, 2);
    Node *a = rescaled_term(step, 0, HEADROOM, common);
    Node *difference = build_subtract(g, a, rescaled_term(step, 1, HEADROOM, common));
    FixedScale scale = sum_scale(step, 2 * HEADROOM, common * common);
    Node *square = build_multiply(g, difference, difference);
    return build_requantize(g, square, &scale, 1, step_narrowing(step, FUSED_NONE));
}

/* Products and quotients */

static Node *convert_multiply(Step *step)
{
    if (!step_is_quantized(step, 0))
        return convert_plain(step);
    require_quantized_pair(step, 2);
    float product = step_input_affine(step, 0).scale * step_input_affine(step, 1).scale;
    FixedScale scale = step_fixed_scale(step, product / step_output_affine(step).scale);
    Node *a = step_centred_input(step, 0), *b = step_centred_input(step, 1);
    Narrowing to = step_narrowing(step, fused_activation(step));
    return build_requantize(step->g, build_multiply(step->g, a, b), &scale, 1, to);
}

static Node *plain_divisor(const Step *step)
{
    return build_checked_divisor(step->g, step_plain_input(step, 1));
}

/* The dividend, shifted up as far as it goes, times the reciprocal of the divisor. */
static Node *convert_divide(Step *step)
{
    Graph *g = step->g;
    if (!step_is_quantized(step, 0)) {
        Node *quotient = build_divide(g, step_input(step, 0), plain_divisor(step));
        return step_activate(step, quotient, fused_activation(step));
    }
    require_quantized_pair(step, 2);
    float below = step_input_affine(step, 1).scale * step_output_affine(step).scale;
    FixedScale scale = step_fixed_scale(step, step_input_affine(step, 0).scale / below);
    Node *dividend = step_centred_input(step, 0);
    Node *divisor = build_checked_divisor(g, step_centred_input(step, 1));
    Node *negative = build_with(g, SCALAR_LESS, divisor, 0);
    dividend = build_select(g, negative, build_unary(g, SCALAR_NEGATE, dividend), dividend);
    divisor = build_unary(g, SCALAR_ABSOLUTE, divisor);

    Node *zeros = build_unary(g, SCALAR_LEADING_ZEROS, divisor);
    Node *fraction = build_binary(g, SCALAR_SHIFT_LEFT, divisor, zeros);
    Node *inverse = build_fixed_reciprocal(g, build_with(g, SCALAR_AND, fraction, INT32_MAX));
    Node *signs = build_with(g, SCALAR_SHIFT_RIGHT, dividend, 31);
    Node *room = build_unary(g, SCALAR_LEADING_ZEROS, build_binary(g, SCALAR_XOR, dividend, signs));
    room = build_with(g, SCALAR_SUBTRACT, room, 1);
    Node *quotient = build_rescale_by(g, dividend, inverse, room);

    Node *shift =
        build_with_replaceable(g, SCALAR_ADD, build_subtract(g, zeros, room), scale.shift - 31);
    /* The quotient has 29 bits or more, so it saturates without a shift up, which would wrap. */
    shift = build_with(g, SCALAR_MINIMUM, shift, 0);
    Node *multiplier = build_replaceable(g, build_like(g, shift, scale.multiplier));
    quotient = build_rescale_by(g, quotient, multiplier, shift);
    return build_narrow(g, quotient, step_narrowing(step, fused_activation(step)));
}

static Node *convert_floored(Step *step)
{
    Node *a = step_plain_input(step, 0), *b = plain_divisor(step);
    return step->builtin->variant == SCALAR_DIVIDE ? build_floor_divide(step->g, a, b)
                                                   : build_floor_remainder(step->g, a, b);
}

/* Comparisons and choices */

/* The reference takes these on the stored values, whatever their scales. */
static Node *convert_stored(Step *step)
{
    Node *a = step_input(step, 0), *b = step_input(step, 1);
    return build_binary(step->g, step->builtin->variant, a, b);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Whole numbers whose products with two 17-bit values compare as those with the scales do. */
static void whole_factors(const float *scales, int64_t *factors)
{
    enum { DIGITS = 24, WIDEST_GAP = 18 }; /* past that, one step outweighs all the other's */
    int exponents[2];
    for (int i = 0; i < 2; i++)
        factors[i] = (int64_t)ldexpf(frexpf(scales[i], &exponents[i]), DIGITS);
    int64_t gap = clamped(exponents[0] - exponents[1], -WIDEST_GAP, WIDEST_GAP);
    factors[gap < 0] <<= gap < 0 ? -gap : gap;
    int64_t common = common_divisor(factors[0], factors[1]);
    for (int i = 0; i < 2; i++)
        factors[i] /= common;
}

static void exact_terms(const Step *step, const float *scales, Node **terms)
{
    int64_t factors[2];
    whole_factors(scales, factors);
    bool may_change = step->g->cx->replaces_weights;
    DType dtype =
        !may_change && larger(factors[0], factors[1]) <= INT16_MAX ? DTYPE_INT32 : DTYPE_INT64;
    for (int i = 0; i < 2; i++) {
        Node *x = build_cast(step->g, step_centred_input(step, i), dtype);
        terms[i] = factors[i] == 1 && !may_change
                       ? x
                       : build_with_replaceable(step->g, SCALAR_MULTIPLY, x, (double)factors[i]);
    }
}

/* The reference compares real values in 256ths, as an int32. That is too coarse for int16, and too
 * narrow for a huge scale, so those are compared exactly. */
static void quantized_terms(const Step *step, Node **terms)
{
    float scales[2] = {step_input_affine(step, 0).scale, step_input_affine(step, 1).scale};
    if (step_input(step, 0)->type.dtype == DTYPE_INT16 ||
        step_input(step, 1)->type.dtype == DTYPE_INT16 || fmaxf(scales[0], scales[1]) >= 0x1p14F) {
        exact_terms(step, scales, terms);
        return;
    }
    for (int i = 0; i < 2; i++)
        terms[i] = rescaled_term(step, i, 8, 1);
}

static Node *compared(const Step *step, int first)
{
    Node *terms[2] = {step_input(step, 0)};
    terms[1] = step_input(step, 1);
    if (step_is_quantized(step, 0) || step_is_quantized(step, 1))
        quantized_terms(step, terms);
    return build_binary(step->g, step->builtin->variant, terms[first], terms[!first]);
}

static Node *convert_comparison(Step *step)
{
    return compared(step, 0);
}

static Node *convert_reversed_comparison(Step *step)
{
    return compared(step, 1);
}

static Node *convert_right_shift(Step *step)
{
    Node *x = step_input(step, 0);
    double most = 8 * (double)dtype_size(x->type.dtype) - 1;
    Node *bits = build_clamp(step->g, step_input(step, 1), 0, most);
    return build_binary(step->g, SCALAR_SHIFT_RIGHT, x, bits);
}

/* The first SELECT lets a vector choose whole rows. */
static Node *convert_select(Step *step)
{
    Node *condition = step_input(step, 0), *a = step_input(step, 1), *b = step_input(step, 2);
    if (step_is(step, "SELECT") && condition->type.rank == 1 && a->type.rank > 1)
        condition = build_along_axis(step->g, condition, a->type.rank, 0);
    return build_select(step->g, condition, a, b);
}

enum {
    OPTIONS_ADD = OPTIONS(11, 2),
    OPTIONS_MUL = OPTIONS(21, 1),
    OPTIONS_SUB = OPTIONS(28, 2),
    OPTIONS_DIV = OPTIONS(29, 1),
};

const Builtin tflite_arithmetic[] = {
    {"ADD", convert_add, SCALAR_ADD, OPTIONS_ADD, .any_size = true},
    {"SUB", convert_add, SCALAR_SUBTRACT, OPTIONS_SUB, .any_size = true},
    {"ADD_N", convert_add_n, 0, NO_OPTIONS, .any_size = true},
    {"SQUARED_DIFFERENCE", convert_squared_difference, 0, NO_OPTIONS, .any_size = true,
     .notes = "not int16"},
    {"MUL", convert_multiply, SCALAR_MULTIPLY, OPTIONS_MUL, .any_size = true},
    {"DIV", convert_divide, SCALAR_DIVIDE, OPTIONS_DIV, .any_size = true},
    {"FLOOR_DIV", convert_floored, SCALAR_DIVIDE, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"FLOOR_MOD", convert_floored, SCALAR_REMAINDER, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"POW", convert_plain, SCALAR_POWER, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"ATAN2", convert_plain, SCALAR_ATAN2, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"MAXIMUM", convert_stored, SCALAR_MAXIMUM, NO_OPTIONS, .any_size = true},
    {"MINIMUM", convert_stored, SCALAR_MINIMUM, NO_OPTIONS, .any_size = true},
    {"LOGICAL_AND", convert_stored, SCALAR_AND, NO_OPTIONS, .any_size = true},
    {"LOGICAL_OR", convert_stored, SCALAR_OR, NO_OPTIONS, .any_size = true},
    {"BITWISE_XOR", convert_stored, SCALAR_XOR, NO_OPTIONS, .any_size = true},
    {"RIGHT_SHIFT", convert_right_shift, 0, NO_OPTIONS, .any_size = true},
    {"EQUAL", convert_comparison, SCALAR_EQUAL, NO_OPTIONS, .any_size = true},
    {"NOT_EQUAL", convert_comparison, SCALAR_NOT_EQUAL, NO_OPTIONS, .any_size = true},
    {"LESS", convert_comparison, SCALAR_LESS, NO_OPTIONS, .any_size = true},
    {"LESS_EQUAL", convert_comparison, SCALAR_LESS_EQUAL, NO_OPTIONS, .any_size = true},
    {"GREATER", convert_reversed_comparison, SCALAR_LESS, NO_OPTIONS, .any_size = true},
    {"GREATER_EQUAL", convert_reversed_comparison, SCALAR_LESS_EQUAL, NO_OPTIONS, .any_size = true},
    {"SELECT", convert_select, 0, NO_OPTIONS, .any_size = true},
    {"SELECT_V2", convert_select, 0, NO_OPTIONS, .any_size = true},
    {0},
};
