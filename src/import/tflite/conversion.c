/* Changes of element type and scale. */
#include "import/tflite/fixed_math.h"
#include "import/tflite/weights.h"

static Node *convert_quantize(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    if (dtype_is_float(x->type.dtype)) {
        const ModelTensor *output = step_output_tensor(step, 0);
        Node *scales = checked_result_scale(g, affine_scales(g, output, x->type));
        return build_quantize(g, x, scales, affine_zeros(g, output, x->type), SCALAR_ROUND_AWAY);
    }
    double ratio = (double)step_input_affine(step, 0).scale / step_output_affine(step).scale;
    Narrowing to = step_narrowing(step, FUSED_NONE);
    if (ratio == 1)
        return build_narrow(g, step_centred_input(step, 0), to);
    FixedScale scale = step_fixed_scale(step, ratio);
    return build_requantize(g, step_centred_input(step, 0), &scale, 1, to);
}

static Node *convert_dequantize(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    const ModelTensor *input = step_input_tensor(step, 0);
    if (dtype_is_float(x->type.dtype))
        return build_widened(g, x);
    if (!step_is_quantized(step, 0))
        graph_fail(g, "its input %s is not quantised", type_text(g->cx, x->type));
    if (constant_of(x))
        return weights_dequantized(g, input, constant_of(x));
    Node *scales = affine_scales(g, input, x->type);
    return build_dequantize(g, x, scales, affine_zeros(g, input, x->type));
}

static Node *convert_cast(Step *step)
{
    return build_cast(step->g, step_input(step, 0), step_output_dtype(step));
}

/* Reading a sparse tensor has put its zeros back. */
static Node *convert_densify(Step *step)
{
    return step_input(step, 0);
}

enum { OPTIONS_CAST = OPTIONS(37, 2) };

const Builtin tflite_conversions[] = {
    {"QUANTIZE", convert_quantize, 0, NO_OPTIONS, .any_size = true},
    {"DEQUANTIZE", convert_dequantize, 0, NO_OPTIONS, .any_size = true},
    {"CAST", convert_cast, 0, OPTIONS_CAST, .any_size = true},
    {"DENSIFY", convert_densify, 0, NO_OPTIONS, .any_size = true},
    {0},
};
