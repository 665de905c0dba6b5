/* MediaPipe's custom layers for segmentation. Their options are the bytes of TensorFlow Lite's C
 * structs for a transposed convolution and a pool, which start alike. */
#include <float.h>

#include "import/tflite/custom.h"
#include "import/tflite/weights.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/pool.h"
#include "op/product.h"
#include "op/reduce.h"

enum { PADDING, STRIDE_WIDTH, STRIDE_HEIGHT, POOL_WIDTH, POOL_HEIGHT, POOL_ACTIVATION };
enum { PADDING_SAME = 1, PADDING_VALID };

static Node *float_image(const Step *step)
{
    Node *image = step_input_of_rank(step, 0, 4);
    if (image->type.dtype != DTYPE_FLOAT32)
        step_refuse_option(step, "an input other than float32");
    return image;
}

static bool pads_same(const Step *step)
{
    int64_t padding = custom_member(step, PADDING);
    if (padding != PADDING_SAME && padding != PADDING_VALID)
        step_refuse_option(step, "padding other than SAME or VALID");
    return padding == PADDING_SAME;
}

static Window unpadded_window(const Step *step, Type image, int64_t height, int64_t width)
{
    Window window = window_for(step->g, image);
    for (int i = 0; i < 2; i++) {
        window.axes[i].size = i ? width : height;
        window.axes[i].stride = custom_member(step, i ? STRIDE_WIDTH : STRIDE_HEIGHT);
        window_axis_check(step->g->cx, step->origin, window.axes[i]);
    }
    return window;
}

static Window pool_window(const Step *step, Type image)
{
    int64_t height = custom_member(step, POOL_HEIGHT);
    return unpadded_window(step, image, height, custom_member(step, POOL_WIDTH));
}

/* How much of the full result to cut along an axis. A strided convolution takes several sizes back
 * to the input's, and the shapes in the file tell which is meant. */
static int64_t transposed_cut(const Step *step, int axis, WindowAxis window)
{
    const ModelTensor *input = step_input_tensor(step, 0), *output = step_output_tensor(step, 0);
    int64_t usual = pads_same(step) ? window.size - window.stride : 0;
    bool is_open = output->signature.count == 4 && flat_item(output->signature, axis).integer < 0;
    if (input->shape.count != 4 || output->shape.count != 4 || is_open)
        return usual;
    int64_t full = (flat_item(input->shape, axis).integer - 1) * window.stride + window.size;
    int64_t cut = full - flat_item(output->shape, axis).integer;
    int64_t surplus = pads_same(step) ? cut - usual : -cut;
    if (surplus < 0 || surplus >= window.stride)
        graph_fail(step->g, "the shape of its output does not fit its input, weights and strides");
    return cut;
}

static Node *convert_transposed(Step *step)
{
    enum { WEIGHTS = 1, BIAS };
    Graph *g = step->g;
    Node *image = float_image(step);
    Type filters = step_input_of_rank(step, WEIGHTS, 4)->type;
    import_require_fixed(g, filters);
    Convolution convolution = {unpadded_window(step, image->type, filters.dims[1], filters.dims[2]),
                               .groups = 1};
    for (int i = 0; i < 2; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        int64_t cut = transposed_cut(step, 1 + i, *axis);
        axis->before = cut > 0 ? cut / 2 : 0;
        axis->after = cut - axis->before;
    }
    Node *sum = build_transposed_convolution(g, image, weights_real(step, WEIGHTS), convolution);
    return weights_add_bias(step, sum, BIAS);
}

/* Where along a spatial axis a tap of each window lies. Taps count row by row. */
static Node *tap_position(Graph *g, const Window *window, int axis, Node *windows, Node *taps)
{
    WindowAxis along = window->axes[axis];
    Node *tap =
        build_with(g, axis ? SCALAR_REMAINDER : SCALAR_DIVIDE, taps, (double)window->axes[1].size);
    Node *start = build_with(g, SCALAR_MULTIPLY, windows, (double)along.stride);
    return build_add(g, start, tap);
}

static Padding window_padding(const Window *window)
{
    return (Padding){{0, window->axes[0].before, window->axes[1].before},
                     {0, window->axes[0].after, window->axes[1].after}};
}

/* The second result is the first greatest tap of each window, plus a tenth, as a float. */
static Node *convert_pool_with_argmax(Step *step)
{
    enum { TAP_AXIS = 4 };
    Graph *g = step->g;
    Node *image = float_image(step);
    Window window = pool_window(step, image->type);
    if (pads_same(step))
        window_pad_same(g, &window, image->type, false);
    Type shape = window_output(g->cx, step->origin, &window, image->type);
    image = build_pad(g, image, window_padding(&window), build_like(g, image, -FLT_MAX));

    Node *taps = build_iota(g, TAP_AXIS + 1, TAP_AXIS, window_taps(&window)), *at[TAP_AXIS];
    for (int axis = 0; axis < TAP_AXIS; axis++)
        at[axis] = build_iota(g, TAP_AXIS + 1, axis, shape.dims[axis]);
    for (int i = 0; i < 2; i++)
        at[1 + i] = tap_position(g, &window, i, at[1 + i], taps);
    Node *best = build_arg_reduce(g, build_gather(g, image, at), TAP_AXIS, true, false);
    best = build_cast(g, build_squeeze(g, best, 1U << TAP_AXIS), DTYPE_FLOAT32);
    step_set_output(step, 1, build_with(g, SCALAR_ADD, best, 0.1));

    Node *greatest = build_pool(g, float_image(step), POOL_MAXIMUM, window);
    int64_t activation = custom_member(step, POOL_ACTIVATION);
    return step_activate(step, greatest, activation < 0 ? FUSED_TANH : (Fused)activation);
}

/* Puts each value at its tap of a window of zeros. The windows lie side by side. */
static Node *convert_unpool(Step *step)
{
    Graph *g = step->g;
    Node *image = float_image(step), *taps = step_input_of_rank(step, 1, 4);
    Window window = pool_window(step, image->type);
    WindowAxis down = window.axes[0], across = window.axes[1];
    if (taps->type.dtype != DTYPE_FLOAT32)
        step_refuse_option(step, "the form with integer indices");
    if (down.stride != down.size || across.stride != across.size)
        step_refuse_option(step, "a stride other than the window's size");
    taps = build_checked_index(g, build_cast(g, taps, DTYPE_INT32), window_taps(&window),
                               FROM_START_ONLY);

    const Size *sizes = image->type.dims;
    Type spread = TYPE(DTYPE_FLOAT32, sizes[0], sizes[1], 1, sizes[2], 1, sizes[3]);
    Node *rows = build_with(g, SCALAR_MULTIPLY, build_iota(g, spread.rank, 2, down.size),
                            (double)across.size);
    Node *tap = build_add(g, rows, build_iota(g, spread.rank, 4, across.size));
    Node *is_chosen = build_binary(g, SCALAR_EQUAL, tap, build_reshape(g, taps, spread));
    Node *values = build_reshape(g, image, spread);
    Node *windows = build_select(g, is_chosen, values, build_like(g, image, 0));
    return build_reshape(g, windows,
                         TYPE(DTYPE_FLOAT32, sizes[0], type_extent(g->cx, windows->type, 1, 3),
                              type_extent(g->cx, windows->type, 3, 5), sizes[3]));
}

static const char MEDIAPIPE[] = "custom, from MediaPipe";

const Builtin tflite_mediapipe_layers[] = {
    {"Convolution2DTransposeBias", convert_transposed, .any_size = true, .is_custom = true,
     .notes = MEDIAPIPE},
    {"MaxPoolingWithArgmax2D", convert_pool_with_argmax, .any_size = true, .is_custom = true,
     .notes = MEDIAPIPE},
    {"MaxUnpooling2D", convert_unpool, .any_size = true, .is_custom = true,
     .notes = "custom, from MediaPipe; the stride is the window's size"},
    {0},
};
