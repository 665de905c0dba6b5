#include "import/tflite/product.h"

#include "base/integer.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/weights.h"
#include "op/product.h"
#include "op/shapes.h"

enum { PADDING_FIELD = 0, PADDING_SAME = 0, PADDING_VALID = 1, BIAS_TYPE_INT32 = 2, NONE = -1 };

/* Where an operator keeps its operands, and the fields of its options. */
typedef struct {
    int input, bias;              /* the weights are always input 1 */
    int channel_axis;             /* of the weights */
    int activation, bias_type;    /* fields */
    int rank;                     /* of the window */
    int strides[3], dilations[3]; /* fields, by axis */
} Form;

enum { CONV_2D, DEPTHWISE, TRANSPOSED_2D, CONV_3D, TRANSPOSED_3D, DENSE, BATCHED };

static const Form forms[] = {
    [CONV_2D] = {0, 2, 0, 3, 6, 2, {2, 1}, {5, 4}},
    [DEPTHWISE] = {0, 2, 3, 4, NONE, 2, {2, 1}, {6, 5}},
    [TRANSPOSED_2D] = {2, 3, 0, 3, 4, 2, {2, 1}, {NONE, NONE}},
    [CONV_3D] = {0, 2, 4, 4, NONE, 3, {1, 3, 2}, {5, 7, 6}},
    [TRANSPOSED_3D] = {2, 3, 3, 4, NONE, 3, {1, 3, 2}, {5, 7, 6}},
    [DENSE] = {0, 2, 0, 0, 4, 0, {0}, {0}},
    [BATCHED] = {0, NONE, NONE, NONE, NONE, 0, {0}, {0}},
};

static const Form *form_of(const Step *step)
{
    return &forms[step->builtin->variant];
}

static bool is_real(const Step *step)
{
    return dtype_is_float(step_input(step, form_of(step)->input)->type.dtype);
}

static int64_t input_zero(const Step *step)
{
    if (is_real(step))
        return 0;
    if (!step_is_quantized(step, form_of(step)->input))
        step_refuse_option(step, "an input that is neither float nor quantised");
    return step_input_affine(step, form_of(step)->input).zero;
}

static Node *read_weights(const Step *step)
{
    return is_real(step) ? weights_real(step, 1) : weights_centred(step, 1);
}

static bool has_channel_scales(const Step *step)
{
    int axis = affine_axis(step->g->cx, step_input_tensor(step, 1), step_input(step, 1)->type);
    if (axis >= 0 && axis != form_of(step)->channel_axis)
        step_refuse_option(step, "a scale for each position along this axis of the weights");
    return axis >= 0;
}

/* The reference multiplies a lone pair of scales in float32, except in a signed convolution. */
static FixedScale *output_scales(const Step *step, int64_t *count)
{
    Context *cx = step->g->cx;
    const Form *form = form_of(step);
    const ModelTensor *weights = step_input_tensor(step, 1);
    bool narrow = !has_channel_scales(step) &&
                  (form->rank == 0 || step_input(step, form->input)->type.dtype == DTYPE_UINT8);
    float from = step_input_affine(step, form->input).scale, to = step_output_affine(step).scale;

    *count = weights->scales.count;
    FixedScale *scales = NEW_ARRAY(cx, FixedScale, *count);
    for (int64_t i = 0; i < *count; i++) {
        float scale = affine_of_channel(cx, weights, i).scale;
        scales[i] = step_fixed_scale(step, (narrow ? from * scale : (double)from * scale) / to);
    }
    return scales;
}

/* Only LiteRT runs weights of 2 bits, and it rescales their sums in float64. */
static Node *rescaled_in_float64(const Step *step, Node *sum, Narrowing to)
{
    Graph *g = step->g;
    const ModelTensor *weights = step_input_tensor(step, 1);
    double from = step_input_affine(step, form_of(step)->input).scale;
    int64_t count = has_channel_scales(step) ? weights->scales.count : 1;
    double *scales = NEW_ARRAY(g->cx, double, count);
    for (int64_t i = 0; i < count; i++)
        scales[i] =
            from * affine_of_channel(g->cx, weights, i).scale / step_output_affine(step).scale;
    Node *real = build_multiply(g, build_cast(g, sum, DTYPE_FLOAT64),
                                build_array(g, TYPE(DTYPE_FLOAT64, count), scales));
    return build_narrow(g, build_cast(g, build_unary(g, SCALAR_ROUND_AWAY, real), DTYPE_INT32), to);
}

/* Sums of int16 have 64 bits, unless the model asks for 32. */
static bool sums_in_32_bits(const Step *step)
{
    const Form *form = form_of(step);
    if (form->bias != NONE && step_has_input(step, form->bias))
        return step_input(step, form->bias)->type.dtype == DTYPE_INT32;
    return form->bias_type != NONE && step_option_byte(step, form->bias_type) == BIAS_TYPE_INT32;
}

/* The bias, the rescaling and the activation. */
static Node *finish(const Step *step, Node *sum)
{
    Graph *g = step->g;
    const Form *form = form_of(step);
    Fused activation = form->activation == NONE ? 0 : step_option_byte(step, form->activation);
    if (sum->type.dtype == DTYPE_INT64 && sums_in_32_bits(step))
        sum = build_cast(g, sum, DTYPE_INT32);
    if (form->bias != NONE)
        sum = weights_add_bias(step, sum, form->bias);
    if (is_real(step))
        return step_activate(step, sum, activation);
    Narrowing to = step_narrowing(step, activation);
    if (model_narrow_bits(step_input_tensor(step, 1)) == 2)
        return rescaled_in_float64(step, sum, to);
    int64_t count;
    const FixedScale *scales = output_scales(step, &count);
    if (sum->type.dtype == DTYPE_INT64)
        return build_requantize_wide(g, sum, scales, count, to);
    return build_requantize(g, sum, scales, count, to);
}

/* Convolutions */

static bool pads_same(const Step *step)
{
    if (step_option_byte(step, PADDING_FIELD) > PADDING_VALID)
        step_refuse_option(step, "padding other than SAME or VALID");
    return step_option_byte(step, PADDING_FIELD) == PADDING_SAME;
}

void product_pad_window(const Step *step, Window *window, Type image)
{
    if (pads_same(step))
        window_pad_same(step->g, window, image, false);
}

/* As [outputs, taps..., channels of a group]. */
static Node *read_filters(const Step *step)
{
    const Form *form = form_of(step);
    import_require_fixed(step->g, step_input_of_rank(step, 1, form->rank + 2)->type);
    Node *weights = read_weights(step);
    if (step->builtin->variant == DEPTHWISE)
        return build_transpose(step->g, weights, ORDER(3, 1, 2, 0));
    return build_move_axis(step->g, weights, form->channel_axis, 0);
}

/* Where the image's channels vary, the operator itself tells, and each run checks them. */
static int64_t count_groups(const Step *step, Type image, Type filters)
{
    enum { DEPTH_MULTIPLIER = 3 };
    int64_t channels = type_dim(filters, -1);
    if (!size_varies(type_dim(image, -1)))
        return channels ? type_dim(image, -1) / channels : 0;
    if (step->builtin->variant != DEPTHWISE)
        return 1;
    return filters.dims[0] / larger(step_option_int(step, DEPTH_MULTIPLIER), 1);
}

static Convolution unpadded_convolution(const Step *step, Type image, Type filters)
{
    const Form *form = form_of(step);
    Convolution convolution = {window_for(step->g, image), count_groups(step, image, filters),
                               input_zero(step)};
    for (int i = 0; i < form->rank; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        axis->size = filters.dims[1 + i];
        axis->stride = step_option_int(step, form->strides[i]);
        if (form->dilations[i] != NONE)
            axis->dilation =
                flat_integer(step->source->options, form->dilations[i], DTYPE_INT32, 1);
        window_axis_check(step->g->cx, step->origin, *axis);
    }
    return convolution;
}

static Node *convert_convolution(Step *step)
{
    Node *image = step_input_of_rank(step, 0, form_of(step)->rank + 2);
    Node *filters = read_filters(step);
    Convolution convolution = unpadded_convolution(step, image->type, filters->type);
    product_pad_window(step, &convolution.window, image->type);
    return finish(step, build_convolution(step->g, image, filters, convolution));
}

bool product_can_dilate(const Step *step)
{
    return (step_is(step, "CONV_2D") || step_is(step, "DEPTHWISE_CONV_2D")) && !pads_same(step) &&
           step_option_int(step, form_of(step)->strides[0]) == 1 &&
           step_option_int(step, form_of(step)->strides[1]) == 1;
}

Node *product_dilated(const Step *step, Node *image, const int64_t factors[2])
{
    Node *filters = read_filters(step);
    Convolution convolution = unpadded_convolution(step, image->type, filters->type);
    for (int i = 0; i < 2; i++)
        convolution.window.axes[i].dilation *= factors[i];
    return finish(step, build_convolution(step->g, image, filters, convolution));
}

/* The padding is that of the convolution that would take the result back to the input. */
static Node *convert_transposed(Step *step)
{
    Graph *g = step->g;
    Context *cx = g->cx;
    int rank = form_of(step)->rank;
    Node *image = step_input_of_rank(step, 2, rank + 2), *filters = read_filters(step);
    Type shape = step_shape(step, 0, image->type.dtype);
    const char *misfit = format(cx, "the output shape %s does not fit the input %s and the weights",
                                type_text(cx, shape), type_text(cx, image->type));
    graph_require_equal(g, shape.rank, rank + 2, misfit);
    graph_require_equal(g, shape.dims[0], image->type.dims[0], misfit);
    graph_require_equal(g, type_dim(shape, -1), filters->type.dims[0], misfit);
    Convolution convolution = unpadded_convolution(step, image->type, filters->type);
    convolution.groups = 1;
    product_pad_window(step, &convolution.window, shape);
    for (int i = 0; i < rank; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        Size spread = size_affine(cx, image->type.dims[1 + i], axis->stride, 1 - axis->stride);
        Size full = size_add(cx, size_maximum(cx, spread, 0), window_reach(*axis) - 1);
        axis->after = size_subtract(cx, size_subtract(cx, full, axis->before), shape.dims[1 + i]);
    }
    return finish(step, build_transposed_convolution(g, image, filters, convolution));
}

/* Matrix products */

/* The input as a matrix with `depth` columns. */
static Node *as_rows(Graph *g, Node *x, Type weights, bool keep_axes)
{
    Context *cx = g->cx;
    Size depth = weights.dims[1], elements = type_elements(cx, x->type);
    const char *misfit = format(cx, "the input %s does not fit the weights %s",
                                type_text(cx, x->type), type_text(cx, weights));
    if (depth == 0 || (keep_axes && x->type.rank == 0))
        graph_fail(g, "%s", misfit);
    Size rows = keep_axes ? type_extent(cx, x->type, 0, x->type.rank - 1)
                          : missing_size(cx, elements, TYPE(DTYPE_BOOL, depth));
    if (keep_axes)
        graph_require_equal(g, type_dim(x->type, -1), depth, misfit);
    else
        graph_require_equal(g, size_multiply(cx, rows, depth), elements, misfit);
    return build_reshape(g, x, TYPE(x->type.dtype, rows, depth));
}

static Node *convert_fully_connected(Step *step)
{
    enum { WEIGHTS_FORMAT = 1, KEEP_AXES };
    Graph *g = step->g;
    if (step_option_byte(step, WEIGHTS_FORMAT))
        step_refuse_option(step, "the shuffled format of weights");
    Node *x = step_input(step, 0);
    Type weights = step_input_of_rank(step, 1, 2)->type;
    bool keep_axes = step_option_byte(step, KEEP_AXES);
    Node *rows = as_rows(g, x, weights, keep_axes);
    Node *result = finish(step, weights_apply(step, rows, read_weights(step), input_zero(step)));
    return keep_axes ? build_reshape(g, result, type_with_dim(x->type, -1, weights.dims[0]))
                     : result;
}

static Node *convert_batch_matmul(Step *step)
{
    Graph *g = step->g;
    Node *operands[] = {step_input(step, 0), read_weights(step)};
    for (int i = 0; i < COUNT(operands); i++) {
        if (operands[i]->type.rank < 2)
            graph_fail(g, "%s holds no matrix", type_text(g->cx, operands[i]->type));
        if (step_option_byte(step, i))
            operands[i] = build_move_axis(g, operands[i], -1, -2);
    }
    Node *sum = build_matmul(g, operands[0], operands[1], input_zero(step));
    return step_output_dtype(step) == DTYPE_INT32 ? sum : finish(step, sum);
}

enum {
    OPTIONS_CONV_2D = OPTIONS(1, 7),
    OPTIONS_DEPTHWISE = OPTIONS(2, 7),
    OPTIONS_FULLY_CONNECTED = OPTIONS(8, 5),
    OPTIONS_TRANSPOSE_CONV = OPTIONS(49, 5),
    OPTIONS_BATCH_MATMUL = OPTIONS(101, 3),
    OPTIONS_CONV_3D = OPTIONS(106, 8),
};

static const char FIXED_WEIGHTS[] = "the weights have a fixed shape";

const Builtin tflite_products[] = {
    {"CONV_2D", convert_convolution, CONV_2D, OPTIONS_CONV_2D, .any_size = true,
     .notes = FIXED_WEIGHTS},
    {"DEPTHWISE_CONV_2D", convert_convolution, DEPTHWISE, OPTIONS_DEPTHWISE, .any_size = true,
     .notes = FIXED_WEIGHTS},
    {"CONV_3D", convert_convolution, CONV_3D, OPTIONS_CONV_3D, .any_size = true,
     .notes = FIXED_WEIGHTS},
    {"TRANSPOSE_CONV", convert_transposed, TRANSPOSED_2D, OPTIONS_TRANSPOSE_CONV, .any_size = true,
     .notes = FIXED_WEIGHTS},
    {"CONV_3D_TRANSPOSE", convert_transposed, TRANSPOSED_3D, OPTIONS_CONV_3D, .any_size = true,
     .notes = FIXED_WEIGHTS},
    {"FULLY_CONNECTED", convert_fully_connected, DENSE, OPTIONS_FULLY_CONNECTED, .any_size = true,
     .notes = "not with shuffled weights"},
    {"BATCH_MATMUL", convert_batch_matmul, BATCHED, OPTIONS_BATCH_MATMUL, .any_size = true},
    {0},
};
