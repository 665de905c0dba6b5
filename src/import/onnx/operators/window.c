#include "import/onnx/operators/window.h"

#include "import/onnx/operators/interpolation.h"

Node *onnx_image(const Call *call, int position)
{
    return build_move_axis(call->g, call_ranked(call, position, 3, MAX_RANK), 1, -1);
}

Node *onnx_channels_first(Graph *g, Node *image)
{
    return build_move_axis(g, image, -1, 1);
}

AutoPad onnx_auto_pad(Call *call)
{
    if (!attribute_text(call, "auto_pad", "")[0])
        return AUTO_PAD_NONE;
    return (AutoPad)attribute_choice(call, "auto_pad",
                                     CHOICES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
}

static int64_t window_entry(Call *call, const char *name, int count, int i, int64_t otherwise)
{
    Integers list = attribute_integers(call, name);
    integers_require_count(call, list, count, name);
    return list.items ? list.items[i] : otherwise;
}

Window onnx_stated_window(Call *call, Type image, Integers sizes)
{
    Window window = window_for(call->g, image);
    int rank = (int)window.rank;
    if (!sizes.items)
        attribute_require(call, "kernel_shape");
    else if (sizes.count != rank)
        graph_fail(call->g, "the kernel has %d spatial axes, but the input %d", sizes.count, rank);
    for (int i = 0; i < rank; i++) {
        WindowAxis *axis = &window.axes[i];
        int64_t size = sizes.items ? call_fixed_size(call, sizes.items[i], "the kernel's size") : 0;
        axis->size = window_entry(call, "kernel_shape", rank, i, size);
        axis->stride = window_entry(call, "strides", rank, i, 1);
        axis->dilation = window_entry(call, "dilations", rank, i, 1);
        axis->before = size_of_integer(window_entry(call, "pads", 2 * rank, i, 0));
        axis->after = size_of_integer(window_entry(call, "pads", 2 * rank, rank + i, 0));
        if (sizes.items && axis->size != size)
            graph_fail(call->g, "'kernel_shape' does not match the weights");
        window_axis_check(call->cx, call->g->origin, *axis);
    }
    return window;
}

Window onnx_window(Call *call, Type image, Integers sizes)
{
    Window window = onnx_stated_window(call, image, sizes);
    AutoPad automatic = onnx_auto_pad(call);
    if (automatic >= AUTO_PAD_SAME_UPPER)
        window_pad_same(call->g, &window, image, automatic == AUTO_PAD_SAME_LOWER);
    for (int i = 0; i < window.rank && automatic == AUTO_PAD_VALID; i++)
        window.axes[i].before = window.axes[i].after = 0;
    return window;
}

Convolution onnx_convolution(Call *call, Type image, Type weights)
{
    Window window = onnx_window(call, image, (Integers){weights.dims + 1, weights.rank - 2});
    return (Convolution){.window = window, .groups = attribute_count(call, "group", 1)};
}

/* Takes the fastest-moving coordinate, of `size`, off flat positions. */
static Node *take_coordinate(Graph *g, Node **flat, Size size)
{
    Node *coordinate = build_with_size(g, SCALAR_REMAINDER, *flat, size);
    *flat = build_with_size(g, SCALAR_DIVIDE, *flat, size);
    return coordinate;
}

WindowTaps onnx_window_taps(Graph *g, const Window *window, Type image)
{
    Type output = window_output(g->cx, g->origin, window, image);
    int last = image.rank - 1;
    output = type_checked(g->cx, g->origin, output.dtype, output.rank, output.dims);
    Node *place = build_iota(g, 2, 0, type_extent(g->cx, output, 1, last));
    Node *tap = build_iota(g, 2, 1, window_taps(window));
    WindowTaps taps = {.position = build_integer(g, DTYPE_INT32, 0)};
    taps.inside = build_integer(g, DTYPE_BOOL, true);
    for (int i = last - 1; i > 0; i--) {
        WindowAxis axis = window->axes[i - 1];
        Node *start = take_coordinate(g, &place, output.dims[i]);
        start = build_with(g, SCALAR_MULTIPLY, start, (double)axis.stride);
        start = build_with_size(g, SCALAR_SUBTRACT, start, axis.before);
        Node *at = take_coordinate(g, &tap, axis.size);
        at = build_add(g, start, build_with(g, SCALAR_MULTIPLY, at, (double)axis.dilation));
        taps.coordinates[i - 1] = at;
        Node *held = onnx_held_index(g, at, image.dims[i]);
        taps.inside =
            build_binary(g, SCALAR_AND, taps.inside, build_binary(g, SCALAR_EQUAL, at, held));
        held = build_with_size(g, SCALAR_MULTIPLY, held, type_extent(g->cx, image, i + 1, last));
        taps.position = build_add(g, taps.position, held);
    }
    return taps;
}
