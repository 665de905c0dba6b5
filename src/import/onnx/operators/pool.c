/* Pooling. */
#include "import/onnx/operators/pool.h"

#include "base/integer.h"
#include "import/onnx/operators/window.h"
#include "op/gather.h"
#include "op/pool.h"
#include "op/reduce.h"

enum { LOCAL, GLOBAL };

static Window stated_window(Call *call, Type image, bool global)
{
    if (!global)
        return onnx_window(call, image, (Integers){0});
    Window window = window_for(call->g, image);
    for (int i = 0; i < window.rank; i++)
        window.axes[i].size = image.dims[1 + i];
    return window;
}

/* The padding that makes room for the last place of `ceil_mode`, whatever the image's size. */
static int64_t most_overhang(WindowAxis axis)
{
    return larger(axis.after - 1, smaller(axis.after + axis.stride, window_reach(axis)) - 1);
}

static int64_t exact_overhang(WindowAxis axis, int64_t size)
{
    int64_t end = axis.before + size, reach = window_reach(axis);
    int64_t last_start = round_up(end + axis.after - reach, axis.stride);
    if (last_start >= end)
        last_start -= axis.stride;
    return larger(last_start + reach - end, 0);
}

/* `ceil_mode` adds a last place that overhangs the padding, unless it would start there. Only SAME
 * padding varies, and that leaves no place to add. */
static Window with_overhang(Call *call, Window window, Type image, bool global)
{
    if (global || !attribute_flag(call, "ceil_mode", false))
        return window;
    for (int i = 0; i < window.rank; i++) {
        WindowAxis *axis = &window.axes[i];
        if (!size_varies(image.dims[1 + i]))
            axis->after = exact_overhang(*axis, image.dims[1 + i]);
        else if (!size_varies(axis->before) && !size_varies(axis->after))
            axis->after = most_overhang(*axis);
    }
    return window;
}

static Window pool_window(Call *call, Type image)
{
    bool global = call->translation->variant == GLOBAL;
    return with_overhang(call, stated_window(call, image, global), image, global);
}

static bool area_varies(Context *cx, Type image)
{
    return size_varies(type_extent(cx, image, 1, image.rank - 1));
}

static AxisSet spatial_axes(Type image)
{
    return (1U << (image.rank - 1)) - 2;
}

/* A window has a fixed size, so a global pool over an area that varies is a reduction. */
static Node *sum_or_maximum(Call *call, Node *image, PoolKind kind)
{
    if (call->translation->variant == GLOBAL && area_varies(call->cx, image->type))
        return build_reduce(call->g, image, kind == POOL_SUM ? SCALAR_ADD : SCALAR_MAXIMUM,
                            spatial_axes(image->type));
    return build_pool(call->g, image, kind, pool_window(call, image->type));
}

/* How many taps of each place lie on the image or its stated padding, not on the overhang. */
static Node *padded_tap_counts(Graph *g, Type image, Window stated, Window window)
{
    Type ones = type_with_dim(type_with_dim(image, 0, 1), -1, 1);
    bool overhangs = false;
    for (int i = 0; i < window.rank; i++) {
        Size padding = size_add(g->cx, stated.axes[i].before, stated.axes[i].after);
        ones.dims[1 + i] = size_add(g->cx, ones.dims[1 + i], padding);
        window.axes[i].before = 0;
        window.axes[i].after = size_subtract(g->cx, window.axes[i].after, stated.axes[i].after);
        overhangs = overhangs || window.axes[i].after > 0;
    }
    if (!overhangs)
        return build_real(g, image.dtype, (double)window_taps(&window));
    return build_pool(g, build_broadcast(g, build_real(g, image.dtype, 1), ones), POOL_SUM, window);
}

Node *onnx_average_pool(Call *call, Node *image, bool global, bool counts_overhang)
{
    Graph *g = call->g;
    if (global && area_varies(g->cx, image->type))
        return build_mean(g, image, spatial_axes(image->type));
    Window stated = stated_window(call, image->type, global);
    Window window = with_overhang(call, stated, image->type, global);
    bool counts_padding = !global && attribute_flag(call, "count_include_pad", false);
    stated = counts_overhang ? window : stated;
    bool padded = false;
    for (int i = 0; i < stated.rank; i++)
        padded = padded || stated.axes[i].before || stated.axes[i].after;
    if (!padded || !counts_padding)
        return build_pool(g, image, POOL_AVERAGE, window);
    Node *sums = build_pool(g, image, POOL_SUM, window);
    return build_divide(g, sums, padded_tap_counts(g, image->type, stated, window));
}

static Node *average_pool(Call *call)
{
    bool global = call->translation->variant == GLOBAL;
    return onnx_channels_first(call->g,
                               onnx_average_pool(call, onnx_image(call, 0), global, false));
}

static Node *norm_pool(Call *call)
{
    Graph *g = call->g;
    Node *image = onnx_image(call, 0);
    double p =
        call->opset < 2 ? attribute_real(call, "p", 2) : (double)attribute_count(call, "p", 2);
    Node *powers = p == 2 ? build_multiply(g, image, image)
                          : build_with(g, SCALAR_POWER, build_unary(g, SCALAR_ABSOLUTE, image), p);
    Node *sums = sum_or_maximum(call, powers, POOL_SUM);
    return onnx_channels_first(g, p == 2 ? build_unary(g, SCALAR_SQRT, sums)
                                         : build_with(g, SCALAR_POWER, sums, 1 / p));
}

/* Positions among flattened spatial axes, from row-major to column-major. */
static Node *column_major(Graph *g, Node *position, Type image)
{
    Node *result = build_like(g, position, 0);
    for (int axis = image.rank - 2; axis > 0; axis--) {
        Size size = image.dims[axis];
        result = build_with_size(g, SCALAR_MULTIPLY, result, size);
        result = build_add(g, result, build_with_size(g, SCALAR_REMAINDER, position, size));
        position = build_with_size(g, SCALAR_DIVIDE, position, size);
    }
    return result;
}

/* Where in the flattened input each maximum lies. */
static Node *maximum_positions(Call *call, Type image)
{
    Graph *g = call->g;
    Window window = pool_window(call, image);
    WindowTaps taps = onnx_window_taps(g, &window, image);
    Size planes = size_multiply(g->cx, image.dims[0], type_dim(image, -1));
    Size area = type_extent(g->cx, image, 1, image.rank - 1);
    Node *x = build_reshape(g, call_input(call, 0), TYPE(image.dtype, planes, area));
    Node *least =
        build_filled(g, type_scalar(image.dtype), scalar_identity(SCALAR_MAXIMUM, image.dtype));
    Node *values = build_take(g, x, taps.position, 1);
    values = build_select(g, taps.inside, values, least);
    Node *indices[2] = {build_iota(g, 3, 1, values->type.dims[1])};
    indices[1] = build_arg_reduce(g, values, 2, true, false);
    Node *position = build_gather(g, taps.position, indices);
    if (attribute_flag(call, "storage_order", false))
        position = column_major(g, position, image);
    Node *plane = build_with_size(g, SCALAR_MULTIPLY, build_iota(g, 3, 0, planes), area);
    return build_cast(g, build_add(g, plane, position), DTYPE_INT64);
}

static Node *max_pool(Call *call)
{
    Graph *g = call->g;
    Node *image = onnx_image(call, 0);
    Node *result = onnx_channels_first(g, sum_or_maximum(call, image, POOL_MAXIMUM));
    (void)attribute_given(call, "storage_order");
    if (call_wants(call, 1))
        call_set_output(call, 1,
                        build_reshape(g, maximum_positions(call, image->type), result->type));
    return result;
}

static Type implied_shape(Call *call, Type pooled)
{
    Window window = onnx_stated_window(call, onnx_image(call, 0)->type, (Integers){0});
    for (int i = 0; i < window.rank; i++) {
        WindowAxis axis = window.axes[i];
        pooled.dims[2 + i] = size_affine(call->cx, pooled.dims[2 + i], axis.stride,
                                         axis.size - axis.stride - axis.before - axis.after);
    }
    return pooled;
}

static Node *max_unpool(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 3, MAX_RANK), *indices = call_shaped(call, 1, x->type);
    Type type = implied_shape(call, x->type);
    if (call_optional(call, 2)) {
        Integers sizes = call_known_sizes(call, 2, "the output shape");
        integers_require_count(call, sizes, type.rank, "output_shape");
        type = integers_as_shape(call, sizes, type.dtype);
    }
    Size count =
        type_elements(g->cx, type_checked(g->cx, g->origin, type.dtype, type.rank, type.dims));
    Node *zeros = build_broadcast(g, build_like(g, x, 0), TYPE(type.dtype, count));
    indices = build_checked_index(g, indices, count, FROM_START_ONLY);
    return build_reshape(g, build_scatter(g, zeros, &indices, x, SCALAR_SELECT), type);
}

const Translation onnx_pools[] = {
    {"AveragePool", average_pool, .inputs = 1, .any_size = true, .widens = true},
    {"GlobalAveragePool", average_pool, .inputs = 1, .any_size = true, .variant = GLOBAL},
    {"GlobalLpPool", norm_pool, .inputs = 1, .any_size = true, .variant = GLOBAL, .widens = true},
    {"GlobalMaxPool", max_pool, .inputs = 1, .any_size = true, .variant = GLOBAL},
    {"LpPool", norm_pool, .inputs = 1, .any_size = true, .widens = true},
    {"MaxPool", max_pool, .inputs = 1, .any_size = true},
    {"MaxUnpool", max_unpool, .inputs = 3, .any_size = true},
    {0},
};
