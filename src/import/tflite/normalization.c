/* Operators that normalise each row along the last axis. */
#include <math.h>

#include "graph/replaceable.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/lookup.h"
#include "op/gather.h"
#include "op/local_response.h"
#include "op/normalize.h"
#include "op/reduce.h"

static Node *row_total(Graph *g, Node *x, ScalarOp combine)
{
    return build_reduce(g, x, combine, 1U << checked_axis(g, -1, x->type.rank));
}

/* How far each element lies below its row's maximum, as int32. */
static Node *row_distances(Graph *g, Node *x)
{
    Node *top = build_cast(g, row_total(g, x, SCALAR_MAXIMUM), DTYPE_INT32);
    return build_subtract(g, top, build_cast(g, x, DTYPE_INT32));
}

/* These kernels write one fixed scale and zero point, whatever the model declares. */
static void require_output(const Step *step, double scale, int64_t zero)
{
    Affine output = step_output_affine(step);
    if (fabs(output.scale / scale - 1) > 0.01 || output.zero != zero)
        graph_fail(step->g, "its output must have the scale %g and the zero point %d", scale,
                   (int)zero);
}

static double one_over_one_plus(double x)
{
    return 1 / (1 + x);
}

static Node *softmax_16(const Step *step, float beta)
{
    const double exp_span = 10;
    Graph *g = step->g;
    step_require_bytes(step, 0, 2);
    require_output(step, 0x1p-15, 0);
    FixedScale scale =
        step_fixed_scale(step, step_input_affine(step, 0).scale * beta / (exp_span / 65535));
    Node *x = build_unary(g, SCALAR_NEGATE, row_distances(g, step_input(step, 0)));
    x = build_saturate_16(g, build_with(g, SCALAR_ADD, build_rescale(g, x, scale), INT16_MAX));
    Node *weights = lookup_interpolated(g, lookup_unit_table(g, exp, -exp_span, 0), x);

    /* The total, scaled into [1, 2), and then stretched over the table's range. */
    Node *total = row_total(g, weights, SCALAR_ADD);
    Node *zeros = build_unary(g, SCALAR_LEADING_ZEROS, total);
    total = build_binary(g, SCALAR_SHIFT_LEFT, total, build_with(g, SCALAR_SUBTRACT, zeros, 1));
    total = build_with(g, SCALAR_SUBTRACT, build_shift_round(g, total, 14), 3 << 15);
    total = build_saturate_16(g, total);
    Node *inverse = lookup_interpolated(g, lookup_unit_table(g, one_over_one_plus, 0, 1), total);

    Node *shift = build_subtract(g, build_like(g, zeros, 31), zeros);
    Node *share = build_binary(g, SCALAR_SHIFT_ROUND, build_multiply(g, weights, inverse), shift);
    return build_cast(g, build_clamp(g, share, 0, INT16_MAX), DTYPE_INT16);
}

static Node *convert_softmax(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    float beta = step_option_float(step, 0);
    if (!step_is_quantized(step, 0))
        return build_softmax(g, beta == 1 ? x : build_with(g, SCALAR_MULTIPLY, x, beta), -1);
    if (x->type.dtype == DTYPE_INT16)
        return softmax_16(step, beta);
    if (!isfinite(beta))
        graph_fail(g, "its beta is %g", beta);
    return build_fixed_softmax(g, x, (double)beta * step_input_affine(step, 0).scale,
                               step_output_dtype(step));
}

/* Distances are rescaled to Q5, summed as exponentials in Q12, and stored in sixteenths. */
static Node *quantized_log_softmax(const Step *step)
{
    enum { DISTANCES = 256, Q5_FRACTION = 26 };
    Graph *g = step->g;
    step_require_bytes(step, 0, 1);
    Narrowing to = step_narrowing(step, FUSED_NONE);
    require_output(step, 1.0 / 16, to.high);
    double real = fmin(ldexp(step_input_affine(step, 0).scale, Q5_FRACTION), INT32_MAX);
    if (real <= 1)
        graph_fail(g, "its input's scale is too small");
    FixedScale forward = fixed_scale(real),
               back = fixed_scale(ldexp(1, 31 - forward.shift) / forward.multiplier);
    double radius = floor(ldexp(31, Q5_FRACTION - forward.shift));
    int32_t terms[DISTANCES] = {0};
    for (int i = 0; i < DISTANCES && i <= radius; i++)
        terms[i] = fixed_shift_round(fixed_exp(fixed_rescale(-i, forward)), 12);

    Node *distances = row_distances(g, step_input(step, 0));
    Node *table = build_replaceable(g, build_array(g, TYPE(DTYPE_INT32, DISTANCES), terms));
    Node *offset = build_fixed_log(g, row_total(g, build_gather(g, table, &distances), SCALAR_ADD));
    Node *least = build_rescale(g, build_with(g, SCALAR_ADD, offset, INT32_MIN), back);
    least = build_with_replaceable(g, SCALAR_MAXIMUM, least, -radius - 1);

    Node *x = build_unary(g, SCALAR_NEGATE, distances);
    Node *result = build_subtract(g, build_rescale(g, x, forward), offset);
    result = build_narrow(g, build_shift_round(g, result, Q5_FRACTION - 4), to);
    Node *counts = build_binary(g, SCALAR_LESS, least, x);
    return build_select(g, counts, result, build_like(g, result, (double)to.low));
}

static Node *convert_log_softmax(Step *step)
{
    return step_is_quantized(step, 0) ? quantized_log_softmax(step)
                                      : build_log_softmax(step->g, step_input(step, 0), -1);
}

static Node *quantized_l2_normalization(const Step *step)
{
    enum { FRACTION_BITS = 7 };
    Graph *g = step->g;
    step_require_bytes(step, 0, 1);
    Narrowing to = step_narrowing(step, FUSED_NONE);
    require_output(step, 1.0 / 128, to.low + 128);
    Node *x = step_centred_input(step, 0), *shift;
    Node *squares = row_total(g, build_multiply(g, x, x), SCALAR_ADD);
    Node *multiplier = build_fixed_inverse_sqrt(g, squares, &shift);
    if (to.dtype == DTYPE_UINT8)
        x = build_with(g, SCALAR_MULTIPLY, x, 1 << FRACTION_BITS);
    else
        shift = build_with(g, SCALAR_ADD, shift, FRACTION_BITS);
    return build_narrow(g, build_rescale_by(g, x, multiplier, shift), to);
}

static Node *convert_l2_normalization(Step *step)
{
    const double least_norm = 1e-6;
    Graph *g = step->g;
    if (step_option_byte(step, 0) != FUSED_NONE)
        step_refuse_option(step, "a fused activation");
    if (step_is_quantized(step, 0))
        return quantized_l2_normalization(step);
    Node *x = step_input(step, 0);
    Node *norm = build_unary(g, SCALAR_SQRT, row_total(g, build_multiply(g, x, x), SCALAR_ADD));
    return build_divide(g, x, build_with(g, SCALAR_MAXIMUM, norm, least_norm));
}

static Node *convert_local_response(Step *step)
{
    enum { RADIUS, BIAS, ALPHA, BETA };
    LocalResponse response = {2 * step_option_int(step, RADIUS) + 1, step_option_float(step, BIAS),
                              step_option_float(step, ALPHA), step_option_float(step, BETA)};
    return build_local_response(step->g, step_plain_input(step, 0), -1, response);
}

enum {
    OPTIONS_SOFTMAX = OPTIONS(9, 1),
    OPTIONS_L2_NORM = OPTIONS(12, 1),
    OPTIONS_LRN = OPTIONS(13, 4),
};

const Builtin tflite_normalizations[] = {
    {"SOFTMAX", convert_softmax, 0, OPTIONS_SOFTMAX, .any_size = true},
    {"LOG_SOFTMAX", convert_log_softmax, 0, NO_OPTIONS, .any_size = true, .notes = "not int16"},
    {"L2_NORMALIZATION", convert_l2_normalization, 0, OPTIONS_L2_NORM, .any_size = true,
     .notes = "not int16"},
    {"LOCAL_RESPONSE_NORMALIZATION", convert_local_response, 0, OPTIONS_LRN, .any_size = true,
     .notes = "not quantised"},
    {0},
};
