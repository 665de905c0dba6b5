/* Convolutions and matrix products, plain and quantised. A quantised one has four more operands:
 * the zero points of the first two, and their scales, which do not affect its int32 sums. */
#include <inttypes.h>

#include "import/relay/operators/image.h"
#include "import/relay/operators/qnn.h"
#include "op/integer_product.h"

static bool is_quantized(const RelayCall *call)
{
    return call->term->operands.count > 2;
}

static DType result_dtype(const RelayCall *call)
{
    return attr_dtype(call, "out_dtype",
                      is_quantized(call) ? DTYPE_INT32 : operand(call, 0)->type.dtype);
}

/* TVM converts both operands to the result's type. Integers wrap, so narrow ones can stay narrow
 * wherever their sums have at least the result's bits. */
static Node *converted(const RelayCall *call, Node *x)
{
    DType from = operand(call, 0)->type.dtype, to = result_dtype(call);
    bool integers = !dtype_is_float(from) && !dtype_is_float(to) && !dtype_is_float(x->type.dtype);
    if (integers && dtype_size(dtype_accumulator(from)) >= dtype_size(to))
        return x;
    return build_cast(call->g, x, to);
}

static bool fits_eight_bits(const RelayCall *call, int position)
{
    DType dtype = operand(call, position)->type.dtype;
    return dtype_is_8_bit(dtype) && qnn_holds(dtype, operand(call, 2 + position));
}

static bool is_eight_bit_product(const RelayCall *call)
{
    return is_quantized(call) && fits_eight_bits(call, 0) && fits_eight_bits(call, 1) &&
           dtype_size(result_dtype(call)) <= 4;
}

/* The zero point of operand `position`, which has one for each place along `axis` of `x` or, if
 * the axis is negative, only one. */
static Node *zero_point(const RelayCall *call, int position, const Node *x, int axis)
{
    return qnn_spread(call, 2 + position, DTYPE_INT32, x->type, axis);
}

static Quantized with_zero_point(const RelayCall *call, Node *x, Node *zero)
{
    return (Quantized){.values = x, .zero = build_cast(call->g, zero, x->type.dtype)};
}

/* An operand of a product that is not one of 8-bit values. */
static Node *factor(const RelayCall *call, int position, Node *x, int axis)
{
    if (!is_quantized(call))
        return converted(call, x);
    Node *zero = build_cast(call->g, zero_point(call, position, x, axis), result_dtype(call));
    return build_subtract(call->g, build_cast(call->g, x, result_dtype(call)), zero);
}

static void note_input_scale(const RelayCall *call)
{
    if (call->term->operands.count == 6)
        qnn_note(call, operand(call, 0), operand(call, 4), operand(call, 2));
}

static Node *multiply(const RelayCall *call, Node *x, Node *weights)
{
    Graph *g = call->g;
    int columns = weights->type.rank - 1;
    Node *sums;
    note_input_scale(call);
    if (is_eight_bit_product(call)) {
        Quantized left = with_zero_point(call, x, zero_point(call, 0, x, -1));
        Node *zero = zero_point(call, 1, weights, columns);
        zero = build_reshape(g, zero, TYPE(DTYPE_INT32, type_count(zero->type)));
        sums = build_integer_matmul(g, left, with_zero_point(call, weights, zero));
    } else {
        Node *left = factor(call, 0, x, -1);
        sums = build_matmul(g, left, factor(call, 1, weights, columns), 0);
    }
    if (attr_integer(call, "units", type_dim(sums->type, -1)) != type_dim(sums->type, -1))
        attr_refuse(call, "units",
                    format(call->cx, "%" PRId64 ", as the weights have", type_dim(sums->type, -1)));
    return build_cast(g, sums, result_dtype(call));
}

static Node *transposed_if(const RelayCall *call, Node *x, bool transposed)
{
    return transposed ? build_move_axis(call->g, x, -1, -2) : x;
}

static Node *dense(RelayCall *call)
{
    Node *x = operand_ranked(call, 0, 1, MAX_RANK);
    return multiply(call, x, transposed_if(call, operand_ranked(call, 1, 2, 2), true));
}

static Node *matmul(RelayCall *call)
{
    Node *x = operand_ranked(call, 0, 2, MAX_RANK), *weights = operand_ranked(call, 1, 2, MAX_RANK);
    x = transposed_if(call, x, attr_flag(call, "transpose_a", false));
    return multiply(call, x, transposed_if(call, weights, attr_flag(call, "transpose_b", false)));
}

/* Until TVM 0.8 there was no transpose_b, and the second operand was always transposed. */
static bool is_transposed_unsaid(const RelayCall *call, Type x, Type weights)
{
    Era era = call->evaluator->program.era;
    if (call->term->attributes.count)
        return false;
    if (era == TVM_0_6 || era == TVM_0_7 || x.dims[2] != weights.dims[1])
        return true;
    if (era == TVM_UNKNOWN && weights.dims[1] == weights.dims[2] && weights.dims[1] > 1)
        graph_fail(call->g,
                   "TVM 0.7 transposes this square second operand and later ones do not, and "
                   "nothing shows which printed the text\n"
                   "  help: add transpose_b=True if it was 0.7, and otherwise transpose_b=False");
    return false;
}

static Node *batch_matmul(RelayCall *call)
{
    Node *x = operand_ranked(call, 0, 3, 3), *weights = operand_ranked(call, 1, 3, 3);
    bool usual = is_transposed_unsaid(call, x->type, weights->type);
    x = transposed_if(call, x, attr_flag(call, "transpose_a", false));
    return multiply(call, x, transposed_if(call, weights, attr_flag(call, "transpose_b", usual)));
}

/* The second operand as [outputs, taps..., inputs], by the letters of its layout. */
static Node *stated_weights(const RelayCall *call, const char *usual_layout)
{
    int rank = call->variant;
    AxisOrder order =
        relay_layout_order(call, "kernel_layout", relay_layout(call, usual_layout, rank),
                           relay_layout(call, "O*I", rank));
    Node *weights = build_transpose(call->g, operand_ranked(call, 1, rank + 2, rank + 2), order);
    for (int i = 0; i < rank; i++) {
        int64_t size = weights->type.dims[1 + i];
        if (relay_spatial_value(call, "kernel_size", rank, i, size) != size)
            attr_refuse(call, "kernel_size", "that of the weights");
    }
    return weights;
}

static Convolution stated_convolution(const RelayCall *call, Type image)
{
    int64_t groups = attr_integer(call, "groups", 1);
    if (groups < 1 || type_dim(image, -1) % groups)
        attr_refuse(call, "groups", "a divisor of the input's channels");
    return (Convolution){.window = relay_window(call, image), .groups = groups};
}

static Node *convolution_result(const RelayCall *call, Node *sums)
{
    int64_t channels = type_dim(sums->type, -1);
    if (attr_integer(call, "channels", channels) != channels)
        attr_refuse(call, "channels",
                    format(call->cx, "%" PRId64 ", as the weights have", channels));
    note_input_scale(call);
    return relay_image_result(call, build_cast(call->g, sums, result_dtype(call)));
}

/* A depthwise kernel may be [channels, taps..., multiplier]. */
static Node *with_one_input(Graph *g, Node *weights)
{
    Type type = weights->type;
    type = type_with_dim(type_with_dim(type, 0, type.dims[0] * type_dim(type, -1)), -1, 1);
    return build_reshape(g, build_move_axis(g, weights, -1, 1), type);
}

static Node *convolution(RelayCall *call)
{
    Graph *g = call->g;
    Node *image = relay_image(call, call->variant), *weights = stated_weights(call, "OI*");
    Convolution how = stated_convolution(call, image->type);
    if (how.groups > 1 && how.groups == type_dim(image->type, -1) &&
        how.groups == weights->type.dims[0] && type_dim(weights->type, -1) > 1)
        weights = with_one_input(g, weights);
    if (is_eight_bit_product(call)) {
        Quantized x = with_zero_point(call, image, zero_point(call, 0, image, -1));
        Quantized filters = with_zero_point(call, weights, zero_point(call, 1, weights, 0));
        return convolution_result(call, build_integer_convolution(g, x, filters, how));
    }
    image = factor(call, 0, image, -1);
    return convolution_result(call, build_convolution(g, image, factor(call, 1, weights, 0), how));
}

/* From [outputs / groups, taps..., inputs] to [outputs, taps..., inputs / groups]. */
static Node *split_into_groups(Graph *g, Node *weights, int64_t groups)
{
    Type type = weights->type;
    if (groups == 1)
        return weights;
    int64_t inputs = type_dim(type, -1) / groups;
    Node *split = build_reshape(
        g, weights, TYPE(type.dtype, type_span(type, 0, type.rank - 1), groups, inputs));
    type = type_with_dim(type_with_dim(type, 0, type.dims[0] * groups), -1, inputs);
    return build_reshape(g, build_move_axis(g, split, 1, 0), type);
}

static Node *transposed_convolution(RelayCall *call)
{
    Graph *g = call->g;
    Node *image = relay_image(call, call->variant), *weights = stated_weights(call, "IO*");
    Convolution how = stated_convolution(call, image->type);
    for (int i = 0; i < call->variant; i++) {
        int64_t extra = relay_spatial_value(call, "output_padding", call->variant, i, 0);
        if (extra < 0 || extra >= how.window.axes[i].stride)
            attr_refuse(call, "output_padding", "from 0 to one less than the stride");
        how.window.axes[i].after -= extra;
    }
    image = factor(call, 0, image, -1);
    weights = factor(call, 1, split_into_groups(g, weights, how.groups), 0);
    return convolution_result(call, build_transposed_convolution(g, image, weights, how));
}

#define CONVOLUTION                                                                           \
    "strides, padding, dilation, groups, channels, kernel_size, data_layout, kernel_layout, " \
    "out_layout, out_dtype"
#define TRANSPOSED CONVOLUTION ", output_padding"
#define BATCHED "out_dtype, transpose_a, transpose_b"

const RelayOperator relay_products[] = {
    {"nn.batch_matmul", batch_matmul, .operands = 2, BATCHED},
    {"nn.conv1d", convolution, .operands = 2, CONVOLUTION, 1},
    {"nn.conv1d_transpose", transposed_convolution, .operands = 2, TRANSPOSED, 1},
    {"nn.conv2d", convolution, .operands = 2, CONVOLUTION, 2},
    {"nn.conv2d_transpose", transposed_convolution, .operands = 2, TRANSPOSED, 2},
    {"nn.conv3d", convolution, .operands = 2, CONVOLUTION, 3},
    {"nn.conv3d_transpose", transposed_convolution, .operands = 2, TRANSPOSED, 3},
    {"nn.dense", dense, .operands = 2, "units, out_dtype"},
    {"nn.matmul", matmul, .operands = 2, "units, " BATCHED},
    {"qnn.batch_matmul", batch_matmul, .operands = 6, BATCHED},
    {"qnn.conv2d", convolution, .operands = 6, CONVOLUTION, 2},
    {"qnn.conv2d_transpose", transposed_convolution, .operands = 6, TRANSPOSED, 2},
    {"qnn.dense", dense, .operands = 6, "units, out_dtype"},
    {0},
};
