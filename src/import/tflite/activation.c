/* Activations that stand as operators of their own. */
#include <math.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/lookup.h"
#include "op/activation.h"
#include "op/gather.h"

static float scale_ratio(const Step *step)
{
    return step_input_affine(step, 0).scale / step_output_affine(step).scale;
}

/* Rectifiers */

enum { RELU, RELU6, RELU_N1_TO_1, RELU_0_TO_1 };

static Node *convert_relu(Step *step)
{
    static const float bounds[][2] = {
        [RELU] = {0, INFINITY}, [RELU6] = {0, 6}, [RELU_N1_TO_1] = {-1, 1}, [RELU_0_TO_1] = {0, 1}};
    Graph *g = step->g;
    const float *bound = bounds[step->builtin->variant];
    Node *x = step_input(step, 0);
    if (!step_is_quantized(step, 0))
        return build_clamp(g, x, bound[0], bound[1]);
    Narrowing to = step_narrowing_between(step, bound[0], bound[1]);
    if (!g->cx->replaces_weights && scale_ratio(step) == 1 &&
        step_input_affine(step, 0).zero == to.zero)
        return build_clamp(g, x, (double)to.low, (double)to.high);
    FixedScale scale = step_fixed_scale(step, scale_ratio(step));
    return build_requantize(g, step_centred_input(step, 0), &scale, 1, to);
}

/* Where `centred` is negative, the result is `sloped` times the real `factor`. */
static Node *rectify(const Step *step, Node *centred, Node *sloped, float factor)
{
    Graph *g = step->g;
    float ratio = step_input_affine(step, 0).scale * factor / step_output_affine(step).scale;
    if (ratio < 0)
        sloped = build_unary(g, SCALAR_NEGATE, sloped);
    Node *below = build_rescale(g, sloped, step_fixed_scale(step, fabsf(ratio)));
    Node *above = build_rescale(g, centred, step_fixed_scale(step, scale_ratio(step)));
    Node *chosen = build_select(g, build_with(g, SCALAR_LESS, centred, 0), below, above);
    return build_narrow(g, chosen, step_narrowing(step, FUSED_NONE));
}

static Node *quantized_leaky_relu(const Step *step, Node *centred)
{
    return rectify(step, centred, centred, step_option_float(step, 0));
}

static Node *convert_leaky_relu(Step *step)
{
    if (step_is_quantized(step, 0))
        return lookup_integer_function(step, quantized_leaky_relu);
    Node *x = step_input(step, 0);
    return build_leaky_relu(step->g, x, build_like(step->g, x, step_option_float(step, 0)));
}

static Node *convert_prelu(Step *step)
{
    if (!step_is_quantized(step, 0)) {
        Node *x = step_input(step, 0);
        return build_leaky_relu(step->g, x, step_input(step, 1));
    }
    Node *centred = step_centred_input(step, 0);
    Node *sloped = build_multiply(step->g, centred, step_centred_input(step, 1));
    return rectify(step, centred, sloped, step_input_affine(step, 1).scale);
}

/* Hard swish works in 16 bits, on the input times 128. */

static Node *times_16(Graph *g, Node *x, FixedScale scale)
{
    int64_t multiplier = smaller(((int64_t)scale.multiplier + (1 << 15)) >> 16, INT16_MAX);
    return build_multiply_high_16(g, x, build_like(g, x, (double)multiplier));
}

/* clamp(x / 6 + 1/2, 0, 1) as a 16-bit fraction. `scale` takes 3 to 1. */
static Node *hard_gate(Graph *g, Node *x, FixedScale scale)
{
    if (scale.shift > 0) {
        double factor = ldexp(1, (int)smaller(scale.shift - 1, 15));
        x = times_16(g, build_saturate_16(g, build_with(g, SCALAR_MULTIPLY, x, factor)), scale);
        x = build_saturate_16(g, build_with(g, SCALAR_MULTIPLY, x, 2));
    } else {
        x = build_shift_round(g, times_16(g, x, scale), -scale.shift);
    }
    return build_with(g, SCALAR_SHIFT_RIGHT, build_with(g, SCALAR_ADD, x, 1 << 15), 1);
}

static Node *quantized_hard_swish(const Step *step, Node *centred)
{
    Graph *g = step->g;
    step_require_bytes(step, 0, 1);
    float fine = step_input_affine(step, 0).scale / 128;
    FixedScale to_output = step_fixed_scale(step, fine / step_output_affine(step).scale);
    if (to_output.shift > 0)
        graph_fail(g, "its output's scale is too small for that of its input");
    Node *x = build_with(g, SCALAR_MULTIPLY, centred, 128);
    Node *gate = hard_gate(g, x, step_fixed_scale(step, fine / (3.0F / 32768)));
    Node *product = build_multiply(g, gate, times_16(g, x, to_output));
    product =
        build_shift_round(g, build_with(g, SCALAR_DIVIDE, product, 1 << 15), -to_output.shift);
    return build_narrow(g, product, step_narrowing(step, FUSED_NONE));
}

static Node *convert_hard_swish(Step *step)
{
    return step_is_quantized(step, 0) ? lookup_integer_function(step, quantized_hard_swish)
                                      : build_hard_swish(step->g, step_input(step, 0));
}

/* The int16 logistic and tanh interpolate in one table of 2^16 * sigmoid(i / 24). */

enum { SIGMOID_ENTRIES = 256 };

static double sigmoid_sample(double i)
{
    return 65536 / (1 + exp(-i / 24));
}

/* Each entry is raised by half of the error that interpolation would make beside it. */
static Node *sigmoid_table(Graph *g)
{
    uint16_t table[SIGMOID_ENTRIES] = {[SIGMOID_ENTRIES - 1] = UINT16_MAX};
    for (int i = 0; i < SIGMOID_ENTRIES - 1; i++) {
        double bend = 2 * sigmoid_sample(i) - sigmoid_sample(i - 1) - sigmoid_sample(i + 1);
        table[i] = (uint16_t)lround(sigmoid_sample(i) + bend / 16);
    }
    return build_array(g, TYPE(DTYPE_UINT16, SIGMOID_ENTRIES), table);
}

/* The input in steps of 1 / (3 * 2^12). A scale of 2^-12, or for tanh 2^-11, is taken exactly. */
static Node *sigmoid_argument(const Step *step, int most_exponent)
{
    Graph *g = step->g;
    Affine from = step_input_affine(step, 0), to = step_output_affine(step);
    step_require_bytes(step, 0, 2);
    double multiplier = from.scale * 4096.0 * 3;
    if (from.zero || to.zero || fabsf(log2f(to.scale) + 15) >= 1e-3F || multiplier >= 65536)
        step_refuse_option(step, "int16 with these scales and zero points");
    Node *x = step_centred_input(step, 0);
    for (int exponent = -12; exponent <= most_exponent; exponent++)
        if (fabsf(log2f(from.scale) - (float)exponent) < 1e-3F)
            return build_with(g, SCALAR_MULTIPLY, x, 3 << (12 + exponent));
    int shift = 0;
    while (ldexp(multiplier, shift) <= 32767.0 / 2 && shift <= 30)
        shift++;
    x = build_with_replaceable(g, SCALAR_MULTIPLY, x, floor(ldexp(multiplier, shift)));
    x = build_with_replaceable(g, SCALAR_ADD, x, floor(ldexp(1, shift - 1)));
    return build_with_replaceable(g, SCALAR_SHIFT_RIGHT, x, shift);
}

/* The table at |x| / 2^bits, times 2^bits; `beyond` past its end. */
static Node *sigmoid_interpolated(Graph *g, Node *x, int bits, double beyond)
{
    Node *table = sigmoid_table(g), *magnitude = build_unary(g, SCALAR_ABSOLUTE, x);
    Node *entry = build_with(g, SCALAR_SHIFT_RIGHT, magnitude, bits);
    Node *following = build_with(g, SCALAR_ADD, entry, 1);
    Node *start = build_cast(g, build_gather(g, table, &entry), DTYPE_INT32);
    Node *end = build_cast(g, build_gather(g, table, &following), DTYPE_INT32);
    Node *part = build_with(g, SCALAR_AND, magnitude, (1 << bits) - 1);
    Node *rise = build_multiply(g, part, build_subtract(g, end, start));
    Node *inside = build_add(g, build_with(g, SCALAR_MULTIPLY, start, 1 << bits), rise);
    Node *is_inside = build_with(g, SCALAR_LESS, entry, SIGMOID_ENTRIES - 1);
    return build_select(g, is_inside, inside, build_like(g, inside, beyond));
}

/* `above`, or `below` where x is negative, divided by 2^bits with ties going to the outside. */
static Node *round_sides(Graph *g, Node *x, Node *above, Node *below, int bits)
{
    below = build_with(g, SCALAR_SUBTRACT, below, 1);
    Node *chosen = build_select(g, build_with(g, SCALAR_LESS, x, 0), below, above);
    chosen = build_with(g, SCALAR_ADD, chosen, 1 << (bits - 1));
    return build_cast(g, build_with(g, SCALAR_SHIFT_RIGHT, chosen, bits), DTYPE_INT16);
}

static float real_sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

static Node *convert_logistic(Step *step)
{
    Graph *g = step->g;
    if (!step_is_quantized(step, 0))
        return build_sigmoid(g, step_input(step, 0));
    if (step_output_dtype(step) != DTYPE_INT16)
        return lookup_real_function(step, real_sigmoid);
    Node *x = sigmoid_argument(step, -12);
    Node *above = sigmoid_interpolated(g, x, 9, INT16_MAX << 10);
    return round_sides(g, x, above, build_subtract(g, build_like(g, x, 1 << 25), above), 10);
}

static Node *convert_tanh(Step *step)
{
    Graph *g = step->g;
    if (!step_is_quantized(step, 0))
        return build_unary(g, SCALAR_TANH, step_input(step, 0));
    if (step_output_dtype(step) != DTYPE_INT16)
        return lookup_real_function(step, tanhf);
    Node *x = sigmoid_argument(step, -11);
    Node *above = sigmoid_interpolated(g, x, 8, UINT16_MAX << 8);
    above = build_with(g, SCALAR_SUBTRACT, above, 1 << 23);
    return round_sides(g, x, above, build_unary(g, SCALAR_NEGATE, above), 8);
}

/* Smooth rectifiers */

static float real_elu(float x)
{
    return x < 0 ? expm1f(x) : x;
}

static Node *convert_elu(Step *step)
{
    return step_is_quantized(step, 0) ? lookup_real_function(step, real_elu)
                                      : build_elu(step->g, step_input(step, 0), 1);
}

static float real_gelu(float x)
{
    return 0.5F * x * erfcf(x * (float)-M_SQRT1_2);
}

static float real_gelu_approximation(float x)
{
    const float root_two_over_pi = (float)(M_2_SQRTPI * M_SQRT1_2);
    return 0.5F * x * (1 + tanhf(root_two_over_pi * (x + 0.044715F * x * x * x)));
}

static Node *convert_gelu(Step *step)
{
    bool approximate = step_option_byte(step, 0);
    if (!step_is_quantized(step, 0))
        return build_gelu(step->g, step_input(step, 0), approximate);
    return lookup_real_function(step, approximate ? real_gelu_approximation : real_gelu);
}

enum { OPTIONS_LEAKY_RELU = OPTIONS(75, 1), OPTIONS_GELU = OPTIONS(116, 1) };

const Builtin tflite_activations[] = {
    {"RELU", convert_relu, RELU, NO_OPTIONS, .any_size = true},
    {"RELU6", convert_relu, RELU6, NO_OPTIONS, .any_size = true},
    {"RELU_N1_TO_1", convert_relu, RELU_N1_TO_1, NO_OPTIONS, .any_size = true},
    {"RELU_0_TO_1", convert_relu, RELU_0_TO_1, NO_OPTIONS, .any_size = true},
    {"LEAKY_RELU", convert_leaky_relu, 0, OPTIONS_LEAKY_RELU, .any_size = true},
    {"PRELU", convert_prelu, 0, NO_OPTIONS, .any_size = true},
    {"HARD_SWISH", convert_hard_swish, 0, NO_OPTIONS, .any_size = true, .notes = "not int16"},
    {"LOGISTIC", convert_logistic, 0, NO_OPTIONS, .any_size = true},
    {"TANH", convert_tanh, 0, NO_OPTIONS, .any_size = true},
    {"ELU", convert_elu, 0, NO_OPTIONS, .any_size = true},
    {"GELU", convert_gelu, 0, OPTIONS_GELU, .any_size = true},
    {0},
};
