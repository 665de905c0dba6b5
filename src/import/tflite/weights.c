#include "import/tflite/weights.h"

#include "graph/replaceable.h"
#include "loop/range.h"
#include "op/product.h"

Node *weights_dequantized(Graph *g, const ModelTensor *tensor, const Tensor *stored)
{
    Node *in[3] = {build_constant(g, *stored), affine_scales(g, tensor, stored->type)};
    in[2] = affine_zeros(g, tensor, stored->type);
    return build_dequantized_constant(g, in, stored->type);
}

Node *weights_real(const Step *step, int position)
{
    Node *weights = step_input(step, position);
    if (!step_is_quantized(step, position))
        return build_widened(step->g, weights);
    if (!constant_of(weights))
        step_refuse_option(step, "a float input with quantised weights that are not constant");
    /* Early converters labelled these signed weights as uint8. */
    Tensor stored = *constant_of(weights);
    if (stored.type.dtype == DTYPE_UINT8 && !model_narrow_bits(step_input_tensor(step, position)) &&
        constant_equals(affine_zeros(step->g, step_input_tensor(step, position), stored.type), 0))
        stored.type.dtype = DTYPE_INT8;
    return weights_dequantized(step->g, step_input_tensor(step, position), &stored);
}

Node *weights_centred(const Step *step, int position)
{
    Graph *g = step->g;
    Node *weights = step_input(step, position);
    if (!step_is_quantized(step, position))
        graph_fail(g, "a quantised input needs quantised weights, not %s",
                   type_text(g->cx, weights->type));
    Node *zeros = affine_zeros(g, step_input_tensor(step, position), weights->type);
    /* Only true weights have a zero point of 0 in every training. */
    bool may_change =
        g->cx->replaces_weights && !constant_of(weights) && dtype_is_8_bit(weights->type.dtype);
    if (dtype_is_signed(weights->type.dtype) && constant_equals(zeros, 0) && !may_change)
        return weights;
    if (weights->type.dtype == DTYPE_INT16)
        step_refuse_option(step, "int16 with a zero point");
    weights = build_cast(g, weights, DTYPE_INT16);
    weights = build_subtract(g, weights, build_cast(g, zeros, DTYPE_INT16));
    bool fits = !g->cx->replaces_weights && constant_of(weights) && type_count(weights->type) &&
                range_within(tensor_range(constant_of(weights)), dtype_range(DTYPE_INT8));
    return fits ? build_cast(g, weights, DTYPE_INT8) : weights;
}

Node *weights_add_bias(const Step *step, Node *sum, int position)
{
    Graph *g = step->g;
    if (!step_has_input(step, position))
        return sum;
    Node *bias = build_replaceable(g, step_input(step, position));
    Size channels = type_dim(sum->type, -1);
    const char *misfit =
        format(g->cx, "the bias %s does not fit %s channels of %s", type_text(g->cx, bias->type),
               size_text(g->cx, channels), dtype_name(sum->type.dtype));
    if (dtype_is_float(bias->type.dtype) != dtype_is_float(sum->type.dtype))
        graph_fail(g, "%s", misfit);
    graph_require_equal(g, type_elements(g->cx, bias->type), channels, misfit);
    bias = build_reshape(g, bias, TYPE(bias->type.dtype, channels));
    return build_add(g, sum, build_cast(g, bias, sum->type.dtype));
}

Node *weights_apply(const Step *step, Node *x, Node *rows, int64_t input_zero)
{
    if (rows->type.rank != 2)
        graph_fail(step->g, "the weights %s are no matrix", type_text(step->g->cx, rows->type));
    return build_matmul(step->g, x, build_transpose(step->g, rows, ORDER(1, 0)), input_zero);
}
