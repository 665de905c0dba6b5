/* Quantised operators. Products become integer products here. The others become a float operator
 * between a dequantize and a quantize, as in a QDQ model, for the integer pass to find. */
#include "import/onnx/operators/quantized.h"

#include "graph/replaceable.h"
#include "import/onnx/operators/normalization.h"
#include "import/onnx/operators/pool.h"
#include "import/onnx/operators/window.h"
#include "op/activation.h"
#include "op/join.h"
#include "op/product.h"
#include "op/quantize.h"
#include "op/reduce.h"
#include "op/tiny.h"

/* QuantizeLinear and DequantizeLinear */

/* A scale or zero point, so that it broadcasts to the first input. */
static Node *spread_parameter(Call *call, int position)
{
    Graph *g = call->g;
    Type type = call_input(call, 0)->type;
    bool blocked = attribute_integer(call, "block_size", 0) != 0;
    (void)attribute_given(call, "axis");
    if (type_count(call_input(call, position)->type) == 1)
        return call_scalar(call, position);
    int axis = attribute_axis(call, "axis", 1, type.rank);
    Size size = type.dims[axis];
    if (!blocked)
        return build_along_axis(g, call_shaped(call, position, TYPE(type.dtype, size)), type.rank,
                                axis);
    int64_t block = attribute_count(call, "block_size", 0);
    Node *blocks =
        call_shaped(call, position, type_with_dim(type, axis, size_divide_up(g->cx, size, block)));
    return build_slice_axis(g, build_repeat_elements(g, blocks, axis, block), axis, 0, 1, size);
}

/* A scale may be a float8_e8m0fnu, in which nothing can be computed. */
static Node *spread_scale(Call *call)
{
    Node *scale = spread_parameter(call, 1);
    return dtype_is_tiny(scale->type.dtype) ? build_widened(call->g, scale) : scale;
}

static Node *spread_zero(Call *call, DType dtype)
{
    return call_optional(call, 2) ? spread_parameter(call, 2) : build_integer(call->g, dtype, 0);
}

static Node *quantize(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *scale = spread_scale(call);
    scale = build_cast(g, scale, attribute_dtype(call, "precision", scale->type.dtype));
    scale = checked_result_scale(g, scale);
    Node *zero = spread_zero(call, attribute_dtype(call, "output_dtype", DTYPE_UINT8));
    bool saturates = attribute_flag(call, "saturate", true);
    if (dtype_is_tiny(zero->type.dtype))
        return build_tiny_quantize(g, x, scale, zero, saturates);
    return build_quantize(g, x, scale, zero, SCALAR_ROUND_EVEN);
}

static Node *dequantize(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0), *scale = checked_scale(g, spread_scale(call));
    DType dtype = attribute_dtype(call, "output_dtype", scale->type.dtype);
    scale = dtype == scale->type.dtype ? scale : build_widened(g, scale);
    return build_cast(g, build_dequantize(g, x, scale, spread_zero(call, x->type.dtype)), dtype);
}

/* Operands */

/* The inputs at these positions. One element becomes a scalar, and no zero point becomes 0. */
static Node *parameter(const Call *call, int position)
{
    Node *value = call_input(call, position);
    return type_count(value->type) == 1 ? call_scalar(call, position) : value;
}

static Node *scale_at(const Call *call, int position)
{
    return checked_scale(call->g, build_replaceable(call->g, parameter(call, position)));
}

static Node *result_scale_at(const Call *call, int position)
{
    return checked_result_scale(call->g, parameter(call, position));
}

static Node *zero_point(const Call *call, int position, DType dtype)
{
    return call_optional(call, position) ? parameter(call, position)
                                         : build_integer(call->g, dtype, 0);
}

/* The values, scale and zero point from `position` on. */
static Quantized operand(const Call *call, int position)
{
    Quantized x = {.values = call_input(call, position), .scale = scale_at(call, position + 1)};
    x.zero = zero_point(call, position + 2, x.values->type.dtype);
    note_scale(call->g, x.values, x.scale);
    return x;
}

static Quantized unscaled_operand(const Call *call, int position, int zero_position)
{
    Node *values = call_input(call, position);
    return (Quantized){.values = values,
                       .zero = zero_point(call, zero_position, values->type.dtype)};
}

/* A list of parameters for the left operand of a matrix product has one for each row. */
static Quantized by_rows(Graph *g, Quantized x)
{
    if (x.scale && x.scale->type.rank == 1)
        x.scale = build_unsqueeze(g, x.scale, 1);
    if (x.zero->type.rank == 1)
        x.zero = build_unsqueeze(g, x.zero, 1);
    return x;
}

/* Products */

/* Sums of `scale` each, quantised by the scale and zero point at `position`. */
static Node *requantized(const Call *call, Node *sums, Node *scale, int position)
{
    Graph *g = call->g;
    scale = build_cast(g, build_divide(g, scale, result_scale_at(call, position)), DTYPE_FLOAT32);
    Node *zero = parameter(call, position + 1);
    DType dtype = zero->type.dtype;
    Value known;
    if (dtype_size(dtype) != 1)
        graph_fail(g, "its result should have 8 bits, not be %s", dtype_name(dtype));
    if (constant_is_uniform(zero, &known)) {
        Node *result = build_requantize_float(g, sums, scale, narrowing_to(dtype, known.integer));
        note_scale(g, result, parameter(call, position));
        return result;
    }
    Narrowing roomy = {DTYPE_INT32, 0, INT16_MIN, INT16_MAX};
    Node *steps = build_requantize_float(g, sums, scale, roomy);
    steps = build_add(g, steps, build_cast(g, zero, DTYPE_INT32));
    Range range = dtype_range(dtype);
    return build_cast(g, build_clamp(g, steps, (double)range.low, (double)range.high), dtype);
}

static Node *plus_optional(const Call *call, Node *x, int position)
{
    Node *bias = build_replaceable(call->g, call_optional(call, position));
    return bias ? build_broadcast(call->g, build_add(call->g, x, bias), x->type) : x;
}

/* Channels-last sums, for operands whose values are the inputs at these positions. */
static Node *convolve(Call *call, Quantized x, Quantized weights, int weights_position)
{
    x.values = onnx_image(call, 0);
    weights.values = onnx_image(call, weights_position);
    return build_integer_convolution(call->g, x, weights,
                                     onnx_convolution(call, x.values->type, weights.values->type));
}

static Node *integer_convolution(Call *call)
{
    Quantized x = unscaled_operand(call, 0, 2), weights = unscaled_operand(call, 1, 3);
    return onnx_channels_first(call->g, convolve(call, x, weights, 1));
}

static Node *linear_convolution(Call *call)
{
    Graph *g = call->g;
    Quantized x = operand(call, 0), weights = operand(call, 3);
    Node *sums = plus_optional(call, convolve(call, x, weights, 3), 8);
    return onnx_channels_first(
        g, requantized(call, sums, build_multiply(g, x.scale, weights.scale), 6));
}

static Node *integer_matmul(Call *call)
{
    Quantized x = by_rows(call->g, unscaled_operand(call, 0, 2));
    return build_integer_matmul(call->g, x, unscaled_operand(call, 1, 3));
}

/* With 8-bit floats there are no integer sums. */
static Node *linear_matmul_in_floats(const Call *call, Quantized x, Quantized weights)
{
    Graph *g = call->g;
    Node *a = build_dequantize(g, x.values, build_widened(g, x.scale), x.zero);
    Node *b = build_dequantize(g, weights.values, build_widened(g, weights.scale), weights.zero);
    Node *product = build_matmul(g, a, b, 0), *scale = build_widened(g, result_scale_at(call, 6));
    Node *zero = parameter(call, 7);
    return dtype_is_tiny(zero->type.dtype)
               ? build_tiny_quantize(g, product, scale, zero, true)
               : build_quantize(g, product, scale, zero, SCALAR_ROUND_EVEN);
}

static Node *linear_matmul(Call *call)
{
    Graph *g = call->g;
    Quantized x = by_rows(g, operand(call, 0)), weights = operand(call, 3);
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i] && dtype_is_tiny(call->inputs[i]->type.dtype))
            return linear_matmul_in_floats(call, x, weights);
    Node *sums = build_integer_matmul(g, x, weights);
    return requantized(call, sums, build_multiply(g, x.scale, weights.scale), 6);
}

static Node *as_floats(Graph *g, Node *sums, Node *scale)
{
    return build_multiply(g, build_cast(g, sums, scale->type.dtype), scale);
}

static Node *linear_gemm(Call *call)
{
    Graph *g = call->g;
    Quantized x = operand(call, 0), weights = operand(call, 3);
    x.values =
        build_move_axis(g, call_ranked(call, 0, 2, 2), attribute_flag(call, "transA", false), 0);
    weights.values =
        build_move_axis(g, call_ranked(call, 3, 2, 2), attribute_flag(call, "transB", false), 0);
    Node *sums = plus_optional(call, build_integer_matmul(g, x, weights), 6);
    Node *scale = build_with(g, SCALAR_MULTIPLY, x.scale, attribute_real(call, "alpha", 1));
    scale = build_multiply(g, scale, weights.scale);
    return call_optional(call, 7) ? requantized(call, sums, scale, 7) : as_floats(g, sums, scale);
}

static Node *float_product(Graph *g, Quantized x, Quantized weights)
{
    Node *sums = build_integer_matmul(g, x, weights);
    return as_floats(g, sums, build_multiply(g, x.scale, weights.scale));
}

static Node *matmul_to_float(Call *call)
{
    Quantized x = unscaled_operand(call, 0, 4), weights = unscaled_operand(call, 1, 5);
    x.scale = scale_at(call, 2);
    weights.scale = scale_at(call, 3);
    return plus_optional(call, float_product(call->g, by_rows(call->g, x), weights), 6);
}

/* Dynamic quantisation */

static Node *extreme_with_zero(Graph *g, Node *x, ScalarOp extreme)
{
    AxisSet all = (1U << x->type.rank) - 1;
    return build_with(g, extreme, build_squeeze(g, build_reduce(g, x, extreme, all), all), 0);
}

static Quantized quantized_to_range(Graph *g, Node *x)
{
    Node *low = extreme_with_zero(g, x, SCALAR_MINIMUM);
    Node *span = build_subtract(g, extreme_with_zero(g, x, SCALAR_MAXIMUM), low);
    Node *step = build_with(g, SCALAR_DIVIDE, span, UINT8_MAX), *one = build_like(g, x, 1);
    Quantized result = {.scale = build_select(g, build_with(g, SCALAR_EQUAL, span, 0), one, step)};
    Node *zero = build_unary(g, SCALAR_NEGATE, build_divide(g, low, result.scale));
    result.zero = build_cast(g, build_unary(g, SCALAR_ROUND_EVEN, zero), DTYPE_UINT8);
    result.values = build_quantize(g, x, result.scale, result.zero, SCALAR_ROUND_EVEN);
    return result;
}

static Node *dynamic_quantize(Call *call)
{
    Quantized result = quantized_to_range(call->g, call_input(call, 0));
    call_set_output(call, 1, result.scale);
    call_set_output(call, 2, result.zero);
    return result.values;
}

Node *onnx_dynamic_matmul(Graph *g, Node *x, Quantized weights)
{
    return float_product(g, quantized_to_range(g, x), weights);
}

static Node *dynamic_matmul(Call *call)
{
    return plus_optional(call, onnx_dynamic_matmul(call->g, call_input(call, 0), operand(call, 1)),
                         4);
}

/* ONNX Runtime's operators on quantised tensors */

static Node *real_input(const Call *call, int position)
{
    Quantized x = operand(call, position);
    return build_dequantize(call->g, x.values, x.scale, x.zero);
}

/* The result's scale and zero point are at `position`, and its type is that of input `like`. */
static Node *stored(const Call *call, Node *real, int position, int like)
{
    Node *scale = result_scale_at(call, position);
    Node *zero = zero_point(call, position + 1, call_input(call, like)->type.dtype);
    return build_quantize(call->g, real, scale, zero, SCALAR_ROUND_EVEN);
}

static Node *linear_binary(Call *call)
{
    Node *a = real_input(call, 0), *b = real_input(call, 3);
    return stored(call, build_binary(call->g, (ScalarOp)call->translation->variant, a, b), 6, 0);
}

static Node *linear_sigmoid(Call *call)
{
    return stored(call, build_sigmoid(call->g, real_input(call, 0)), 3, 0);
}

static Node *linear_leaky_relu(Call *call)
{
    Node *x = real_input(call, 0);
    Node *slope = build_like(call->g, x, attribute_real(call, "alpha", 0.01));
    return stored(call, build_leaky_relu(call->g, x, slope), 3, 0);
}

static Node *linear_softmax(Call *call)
{
    int64_t opset = attribute_count(call, "opset", 0);
    return stored(call, onnx_softmax(call, real_input(call, 0), opset), 3, 0);
}

static Node *linear_average_pool(Call *call)
{
    Graph *g = call->g;
    int channels = attribute_flag(call, "channels_last", false) ? -1 : 1;
    Node *image = build_move_axis(g, real_input(call, 0), channels, -1);
    Node *pooled = onnx_average_pool(call, image, call->translation->variant, true);
    return build_move_axis(g, stored(call, pooled, 3, 0), -1, channels);
}

static Node *linear_concat(Call *call)
{
    int rank = call_input(call, 2)->type.rank;
    Values parts = {0};
    for (int i = 2; i < call->input_count; i += 3)
        list_push(call->cx, &parts, real_input(call, i));
    attribute_require(call, "axis");
    int axis = attribute_axis(call, "axis", 0, rank);
    return stored(call, build_concat(call->g, parts.items, parts.count, axis), 0, 2);
}

static Node *linear_where(Call *call)
{
    Node *a = real_input(call, 1), *b = real_input(call, 4);
    return stored(call, build_select(call->g, call_input(call, 0), a, b), 7, 1);
}

const Translation onnx_quantized[] = {
    {"ConvInteger", integer_convolution, .inputs = 4, .any_size = true,
     .notes = "weights of fixed shape"},
    {"DequantizeLinear", dequantize, .inputs = 3, .any_size = true},
    {"DynamicQuantizeLinear", dynamic_quantize, .inputs = 1, .any_size = true},
    {"MatMulInteger", integer_matmul, .inputs = 4, .any_size = true},
    {"QLinearConv", linear_convolution, .inputs = 9, .any_size = true,
     .notes = "weights of fixed shape"},
    {"QLinearMatMul", linear_matmul, .inputs = 8, .any_size = true},
    {"QuantizeLinear", quantize, .inputs = 3, .any_size = true},
    {"com.microsoft.DequantizeLinear", dequantize, .inputs = 3, .any_size = true},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul, .inputs = 5, .any_size = true},
    {"com.microsoft.MatMulIntegerToFloat", matmul_to_float, .inputs = 7, .any_size = true},
    {"com.microsoft.QGemm", linear_gemm, .inputs = 9, .any_size = true},
    {"com.microsoft.QLinearAdd", linear_binary, .inputs = 8, .any_size = true,
     .variant = SCALAR_ADD},
    {"com.microsoft.QLinearAveragePool", linear_average_pool, .inputs = 5, .any_size = true},
    {"com.microsoft.QLinearConcat", linear_concat, .inputs = ANY_COUNT, .any_size = true},
    {"com.microsoft.QLinearGlobalAveragePool", linear_average_pool, .inputs = 5, .any_size = true,
     .variant = true},
    {"com.microsoft.QLinearLeakyRelu", linear_leaky_relu, .inputs = 5, .any_size = true},
    {"com.microsoft.QLinearMul", linear_binary, .inputs = 8, .any_size = true,
     .variant = SCALAR_MULTIPLY},
    {"com.microsoft.QLinearSigmoid", linear_sigmoid, .inputs = 5, .any_size = true},
    {"com.microsoft.QLinearSoftmax", linear_softmax, .inputs = 5, .any_size = true},
    {"com.microsoft.QLinearWhere", linear_where, .inputs = 9, .any_size = true},
    {"com.microsoft.QuantizeLinear", quantize, .inputs = 3, .any_size = true},
    {0},
};
