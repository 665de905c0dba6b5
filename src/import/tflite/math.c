/* Mathematical functions of one operand. */
#include <math.h>

#include "graph/replaceable.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/lookup.h"
#include "op/activation.h"
#include "op/checked.h"

static Node *convert_plain(Step *step)
{
    return build_unary(step->g, step->builtin->variant, step_plain_input(step, 0));
}

static Node *convert_square(Step *step)
{
    Node *x = step_plain_input(step, 0);
    return build_multiply(step->g, x, x);
}

static Node *convert_sign(Step *step)
{
    return build_sign(step->g, step_plain_input(step, 0));
}

static Node *convert_exp(Step *step)
{
    return step_is_quantized(step, 0) ? lookup_real_function(step, expf) : convert_plain(step);
}

static float log_or_lowest(float x)
{
    return x > 0 ? logf(x) : -INFINITY;
}

static Node *convert_log(Step *step)
{
    return step_is_quantized(step, 0) ? lookup_real_function(step, log_or_lowest)
                                      : convert_plain(step);
}

static Node *quantized_absolute(const Step *step, Node *centred)
{
    float ratio = step_input_affine(step, 0).scale / step_output_affine(step).scale;
    FixedScale scale = step_fixed_scale(step, ratio);
    Node *magnitude = build_unary(step->g, SCALAR_ABSOLUTE, centred);
    return build_requantize(step->g, magnitude, &scale, 1, step_narrowing(step, FUSED_NONE));
}

static Node *convert_absolute(Step *step)
{
    return step_is_quantized(step, 0) ? lookup_integer_function(step, quantized_absolute)
                                      : convert_plain(step);
}

/* The reference works in float32, and truncates. */
static Node *quantized_sqrt(const Step *step, Node *centred)
{
    Graph *g = step->g;
    Node *x = build_cast(g, build_with(g, SCALAR_MAXIMUM, centred, 0), DTYPE_FLOAT32);
    x = build_with(g, SCALAR_MULTIPLY, x, step_input_affine(step, 0).scale);
    x = build_with(g, SCALAR_DIVIDE, build_unary(g, SCALAR_SQRT, x),
                   step_output_affine(step).scale);
    return build_narrow(g, build_cast(g, x, DTYPE_INT32), step_narrowing(step, FUSED_NONE));
}

static Node *convert_sqrt(Step *step)
{
    if (!step_is_quantized(step, 0))
        return convert_plain(step);
    Node *root = lookup_integer_function(step, quantized_sqrt);
    return build_checked_root(step->g, root, step_centred_input(step, 0));
}

static float inverse_sqrt_or_highest(float x)
{
    return x > 0 ? 1 / sqrtf(x) : INFINITY;
}

/* 0 gives the greatest result. So do negative values in the table, though a run stops at them. */
static Node *quantized_inverse_sqrt(const Step *step, Node *centred)
{
    enum { FRACTION_BITS = 20 };
    Graph *g = step->g;
    float below = sqrtf(step_input_affine(step, 0).scale) * step_output_affine(step).scale;
    FixedScale scale = step_fixed_scale(step, 1.0 / below);
    Node *shift, *multiplier = build_fixed_inverse_sqrt(g, centred, &shift);
    shift = build_with(g, SCALAR_ADD, shift, FRACTION_BITS);
    Node *root = build_rescale_by(g, build_like(g, shift, 1), multiplier, shift);
    shift = build_like(g, root, scale.shift - FRACTION_BITS);
    root = build_rescale_by(g, root, build_like(g, root, scale.multiplier), shift);

    Narrowing to = step_narrowing(step, FUSED_NONE);
    Node *result = build_narrow(g, root, to);
    Node *undefined = build_with(g, SCALAR_LESS_EQUAL, centred, 0);
    return build_select(g, undefined, build_like(g, result, (double)to.high), result);
}

static Node *convert_inverse_sqrt(Step *step)
{
    if (!step_is_quantized(step, 0)) {
        Node *root = convert_plain(step);
        return build_divide(step->g, build_like(step->g, root, 1), root);
    }
    Node *result = step_output_dtype(step) == DTYPE_INT16
                       ? lookup_real_function(step, inverse_sqrt_or_highest)
                       : lookup_integer_function(step, quantized_inverse_sqrt);
    return build_checked_root(step->g, result, step_centred_input(step, 0));
}

const Builtin tflite_math[] = {
    {"ABS", convert_absolute, SCALAR_ABSOLUTE, NO_OPTIONS, .any_size = true},
    {"EXP", convert_exp, SCALAR_EXP, NO_OPTIONS, .any_size = true},
    {"LOG", convert_log, SCALAR_LOG, NO_OPTIONS, .any_size = true},
    {"RSQRT", convert_inverse_sqrt, SCALAR_SQRT, NO_OPTIONS, .any_size = true},
    {"SQRT", convert_sqrt, SCALAR_SQRT, NO_OPTIONS, .any_size = true},
    {"SQUARE", convert_square, 0, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"SIGN", convert_sign, 0, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"NEG", convert_plain, SCALAR_NEGATE, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"SIN", convert_plain, SCALAR_SIN, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"COS", convert_plain, SCALAR_COS, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"FLOOR", convert_plain, SCALAR_FLOOR, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"CEIL", convert_plain, SCALAR_CEIL, NO_OPTIONS, .any_size = true, .notes = "not quantised"},
    {"ROUND", convert_plain, SCALAR_ROUND_EVEN, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"LOGICAL_NOT", convert_plain, SCALAR_NOT, NO_OPTIONS, .any_size = true},
    {0},
};
