/* Convolutions of floats. */
#include "base/integer.h"
#include "import/onnx/operators/activation.h"
#include "import/onnx/operators/window.h"
#include "op/agree.h"
#include "op/gather.h"

static Node *add_bias(Call *call, Node *sum)
{
    if (!call_optional(call, 2))
        return sum;
    Type channels = TYPE(sum->type.dtype, type_dim(sum->type, -1));
    return build_add(call->g, sum, call_shaped(call, 2, channels));
}

static Node *convolution(Call *call)
{
    Node *image = onnx_image(call, 0);
    Node *weights = onnx_image(call, 1);
    Convolution how = onnx_convolution(call, image->type, weights->type);
    Node *sum = build_convolution(call->g, image, weights, how);
    return onnx_channels_first(call->g, add_bias(call, sum));
}

static Node *fused_convolution(Call *call)
{
    Node *result = convolution(call);
    if (call_optional(call, 3))
        result = build_add(call->g, result, call_input(call, 3));
    if (!attribute_given(call, "activation"))
        return result;
    Activation activation = onnx_activation(call, attribute_text(call, "activation", ""));
    Reals parameters = attribute_reals(call, "activation_params");
    activation.alpha = parameters.count > 0 ? parameters.items[0] : activation.alpha;
    activation.beta = parameters.count > 1 ? parameters.items[1] : activation.beta;
    return activation.apply(call->g, result, &activation);
}

/* From [inputs, outputs / groups, taps...] to [outputs, taps..., inputs / groups]. */
static Node *transposed_weights(Graph *g, Node *weights, int64_t groups)
{
    Type stored = weights->type;
    if (groups == 1)
        return build_move_axis(g, weights, 0, -1);
    int64_t inputs = stored.dims[0] / groups, rest = type_span(stored, 1, stored.rank);
    Node *grouped = build_reshape(g, weights, TYPE(stored.dtype, groups, inputs, rest));
    Type wanted = type_permuted(stored, order_moving(stored.rank, 0, -1));
    wanted = type_with_dim(type_with_dim(wanted, 0, stored.dims[1] * groups), -1, inputs);
    return build_reshape(g, build_move_axis(g, grouped, 1, 2), wanted);
}

/* Sets how much is cut from each end of the output. */
static void set_cuts(Call *call, Window *window, Type image)
{
    Context *cx = call->cx;
    int rank = (int)window->rank;
    AutoPad automatic = onnx_auto_pad(call);
    Integers extra = attribute_integers(call, "output_padding");
    Integers sizes = attribute_integers(call, "output_shape");
    if (sizes.count == rank + 2)
        sizes = (Integers){sizes.items + 2, rank};
    integers_require_count(call, extra, rank, "output_padding");
    integers_require_count(call, sizes, rank, "output_shape");
    Type added = integers_as_shape(call, extra, image.dtype);
    Type wanted = integers_as_shape(call, sizes, image.dtype);
    for (int i = 0; i < rank; i++) {
        WindowAxis *axis = &window->axes[i];
        if (sizes.items || automatic >= AUTO_PAD_SAME_UPPER) {
            /* The whole output is this much longer than the input times the stride. */
            int64_t excess = window_reach(*axis) + added.dims[i] - axis->stride;
            Size full = size_affine(cx, image.dims[1 + i], axis->stride, excess);
            Size total = sizes.items ? size_subtract(cx, full, wanted.dims[i]) : larger(excess, 0);
            Size cut = size_add(cx, size_maximum(cx, total, 0), automatic != AUTO_PAD_SAME_UPPER);
            axis->before = size_divide_down(cx, cut, 2);
            axis->after = size_subtract(cx, total, axis->before);
        } else if (automatic == AUTO_PAD_VALID) {
            axis->before = axis->after = 0;
        }
        axis->after = size_subtract(cx, axis->after, added.dims[i]);
    }
}

static Node *transposed_convolution(Call *call)
{
    Graph *g = call->g;
    Node *image = onnx_image(call, 0), *stored = call_ranked(call, 1, 3, MAX_RANK);
    import_require_fixed(g, stored->type);
    Integers sizes = {stored->type.dims + 2, stored->type.rank - 2};
    Convolution how = {.window = onnx_stated_window(call, image->type, sizes)};
    how.groups = attribute_count(call, "group", 1);
    set_cuts(call, &how.window, image->type);
    Node *weights = transposed_weights(g, stored, how.groups);
    return onnx_channels_first(
        g, add_bias(call, build_transposed_convolution(g, image, weights, how)));
}

static Node *columns_to_image(Call *call)
{
    Graph *g = call->g;
    Node *columns = call_ranked(call, 0, 3, 3);
    DType dtype = columns->type.dtype;
    Type spatial = integers_as_shape(call, call_known_sizes(call, 1, "the image shape"), dtype);
    Node *image = build_broadcast(g, build_like(g, columns, 0), spatial);
    image = build_unsqueeze(g, build_unsqueeze(g, image, 0), -1);
    Window window =
        onnx_stated_window(call, image->type, call_known_sizes(call, 2, "the block shape"));
    WindowTaps taps = onnx_window_taps(g, &window, image->type);

    Size batch = columns->type.dims[0];
    Size channels = size_divide_down(g->cx, columns->type.dims[1], window_taps(&window));
    Size planes = size_multiply(g->cx, batch, channels);
    Type blocks = TYPE(dtype, planes, window_taps(&window), taps.position->type.dims[0]);
    columns = build_same_size(g, columns, 2, blocks.dims[2]);
    Node *updates = build_move_axis(g, build_reshape(g, columns, blocks), 1, 2);
    updates = build_select(g, taps.inside, updates, build_like(g, updates, 0));
    Type flat = TYPE(dtype, planes, type_elements(g->cx, spatial));
    Node *zeros = build_broadcast(g, build_like(g, updates, 0), flat);
    Node *sums =
        build_scatter(g, zeros, indices_take(g, flat, taps.position, 1, 0), updates, SCALAR_ADD);
    Type result = type_permuted(image->type, order_moving(image->type.rank, -1, 1));
    return build_reshape(g, sums, type_with_dim(type_with_dim(result, 0, batch), 1, channels));
}

const Translation onnx_convolutions[] = {
    {"Col2Im", columns_to_image, .inputs = 3, .any_size = true, .widens = true,
     .notes = "blocks of fixed shape"},
    {"Conv", convolution, .inputs = 3, .any_size = true, .widens = true,
     .notes = "weights of fixed shape"},
    {"ConvTranspose", transposed_convolution, .inputs = 3, .any_size = true, .widens = true,
     .notes = "weights of fixed shape"},
    {"com.microsoft.FusedConv", fused_convolution, .inputs = 4, .any_size = true, .widens = true,
     .notes = "weights of fixed shape"},
    {0},
};
