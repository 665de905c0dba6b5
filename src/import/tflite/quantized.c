#include "import/tflite/quantized.h"

#include "graph/replaceable.h"

#include <inttypes.h>
#include <math.h>

static _Noreturn void refuse_tensor(Context *cx, const ModelTensor *tensor, const char *fault)
{
    fail_at(cx, model_tensor_origin(cx, tensor), "%s\n  help: quantise the model again", fault);
}

static void require_usable_scale(Context *cx, const ModelTensor *tensor, double scale)
{
    if (!isfinite(scale) || scale < 0)
        refuse_tensor(cx, tensor, format(cx, "it has a scale of %g", scale));
}

void affine_check_scales(Context *cx, const ModelTensor *tensor)
{
    for (int i = 0; i < tensor->scales.count; i++)
        require_usable_scale(cx, tensor, flat_item(tensor->scales, i).real);
}

Affine affine_of_channel(Context *cx, const ModelTensor *tensor, int64_t channel)
{
    FlatVector scales = tensor->scales, zeros = tensor->zero_points;
    if (!scales.count)
        refuse_tensor(cx, tensor, "it has no scale");
    if ((scales.count > 1 && channel >= scales.count) ||
        (zeros.count > 1 && zeros.count != scales.count))
        refuse_tensor(cx, tensor, "its scales and zero points do not match its channels");
    double scale = flat_item(scales, scales.count > 1 ? (int)channel : 0).real;
    int64_t zero = zeros.count ? flat_item(zeros, zeros.count > 1 ? (int)channel : 0).integer : 0;
    require_usable_scale(cx, tensor, scale);
    Range range = dtype_range(model_tensor_dtype(cx, tensor));
    if (zero < range.low || zero > range.high || zero != (int32_t)zero)
        refuse_tensor(cx, tensor, format(cx, "its zero point %" PRId64 " is out of range", zero));
    return (Affine){(float)scale, (int32_t)zero};
}

Affine affine_of(Context *cx, const ModelTensor *tensor)
{
    if (tensor->scales.count > 1)
        refuse_tensor(cx, tensor, "it has a scale for each channel, which only weights may");
    Affine affine = affine_of_channel(cx, tensor, 0);
    if (affine.scale == 0)
        refuse_tensor(cx, tensor, "it has a scale of 0");
    return affine;
}

int affine_axis(Context *cx, const ModelTensor *tensor, Type type)
{
    if (tensor->scales.count <= 1)
        return -1;
    /* Some converters give a bias the axis of its weights. */
    int axis = type.rank == 1 ? 0 : tensor->quantized_axis;
    if (axis < 0 || axis >= type.rank || type.dims[axis] != tensor->scales.count)
        refuse_tensor(cx, tensor, "its scales do not match its channels");
    return axis;
}

static Node *channel_values(Graph *g, const ModelTensor *tensor, Type type, bool zeros)
{
    int axis = affine_axis(g->cx, tensor, type);
    int64_t count = axis < 0 ? 1 : type.dims[axis];
    DType dtype = zeros ? model_tensor_dtype(g->cx, tensor) : DTYPE_FLOAT32;
    char *data = allocate(g->cx, (size_t)count, dtype_size(dtype));
    for (int64_t i = 0; i < count; i++) {
        Affine affine = affine_of_channel(g->cx, tensor, i);
        value_store(dtype, data + (size_t)i * dtype_size(dtype),
                    value_of_real(dtype, zeros ? (double)affine.zero : affine.scale));
    }
    if (axis < 0)
        return build_constant(g, tensor_view(type_scalar(dtype), data));
    Node *values = build_constant(g, tensor_view(TYPE(dtype, count), data));
    return build_along_axis(g, values, type.rank, axis);
}

Node *affine_scales(Graph *g, const ModelTensor *tensor, Type type)
{
    return channel_values(g, tensor, type, false);
}

Node *affine_zeros(Graph *g, const ModelTensor *tensor, Type type)
{
    return channel_values(g, tensor, type, true);
}

bool step_is_quantized(const Step *step, int position)
{
    const ModelTensor *tensor = step_input_tensor(step, position);
    DType dtype = model_tensor_dtype(step->g->cx, tensor);
    return tensor->scales.count &&
           (dtype == DTYPE_INT8 || dtype == DTYPE_UINT8 || dtype == DTYPE_INT16);
}

Affine step_input_affine(const Step *step, int position)
{
    return affine_of(step->g->cx, step_input_tensor(step, position));
}

Affine step_output_affine(const Step *step)
{
    return affine_of(step->g->cx, step_output_tensor(step, 0));
}

static _Noreturn void refuse_quantized(const Step *step, int position)
{
    graph_fail(step->g,
               "it is not defined from quantised %s to %s\n  help: let the converter keep this "
               "operator in float, by allowing OpsSet.TFLITE_BUILTINS",
               dtype_name(step_input(step, position)->type.dtype),
               dtype_name(step_output_dtype(step)));
}

Node *step_plain_input(const Step *step, int position)
{
    if (step_is_quantized(step, position))
        refuse_quantized(step, position);
    return step_input(step, position);
}

void step_require_bytes(const Step *step, int position, size_t most)
{
    DType dtype = step_input(step, position)->type.dtype;
    if (dtype_size(dtype) > most || dtype != step_output_dtype(step))
        refuse_quantized(step, position);
}

Node *step_centred_input(const Step *step, int position)
{
    Node *x = step_input(step, position), *wide = build_cast(step->g, x, DTYPE_INT32);
    int32_t zero = step_input_affine(step, position).zero;
    bool may_change = step->g->cx->replaces_weights && dtype_is_8_bit(x->type.dtype);
    return zero || may_change ? build_with_replaceable(step->g, SCALAR_SUBTRACT, wide, zero) : wide;
}

Node *step_input_zero(const Step *step, int position)
{
    int32_t zero = step_is_quantized(step, position) ? step_input_affine(step, position).zero : 0;
    return build_like(step->g, step_input(step, position), zero);
}

FixedScale step_fixed_scale(const Step *step, double real)
{
    if (!(real >= 0 && real < 0x1p30))
        graph_fail(step->g,
                   "its scales have a ratio of %g, which fixed point cannot hold\n"
                   "  help: quantise the model again, with data that covers its range",
                   real);
    return fixed_scale(real);
}

Narrowing step_narrowing_between(const Step *step, float low, float high)
{
    Affine affine = step_output_affine(step);
    DType dtype = step_output_dtype(step);
    if (dtype == DTYPE_BOOL || dtype > DTYPE_INT32)
        graph_fail(step->g, "a quantised result cannot be %s", dtype_name(dtype));
    Narrowing to = narrowing_to(dtype, affine.zero);
    to.low = (int64_t)fmax((double)to.low, (double)roundf(low / affine.scale) + affine.zero);
    to.high = (int64_t)fmin((double)to.high, (double)roundf(high / affine.scale) + affine.zero);
    return to;
}

static void fused_bounds(const Step *step, Fused activation, float *low, float *high)
{
    static const float bounds[][2] = {
        [FUSED_NONE] = {-INFINITY, INFINITY},
        [FUSED_RELU] = {0, INFINITY},
        [FUSED_RELU_N1_TO_1] = {-1, 1},
        [FUSED_RELU6] = {0, 6},
    };
    if ((int)activation >= COUNT(bounds))
        step_refuse_option(step, "a fused activation other than a ReLU");
    *low = bounds[activation][0];
    *high = bounds[activation][1];
}

Narrowing step_narrowing(const Step *step, Fused activation)
{
    float low, high;
    fused_bounds(step, activation, &low, &high);
    return step_narrowing_between(step, low, high);
}

Node *step_activate(const Step *step, Node *x, Fused activation)
{
    float low, high;
    fused_bounds(step, activation, &low, &high);
    return build_clamp(step->g, x, low, high);
}
