/* Resize and Upsample: what their operands and attributes ask of each axis. */
#include <math.h>

#include "base/integer.h"
#include "import/onnx/operators/resample.h"
#include "op/join.h"

static Resize unchanged(Call *call, Type type)
{
    Resize resize = {.g = call->g,
                     .kind = onnx_interpolation(call, INTERPOLATE_NEAREST),
                     .mapping = ASYMMETRIC,
                     .nearest = TOWARD_SOURCE};
    for (int i = 0; i < type.rank; i++)
        resize.axes[i] = (ResizedAxis){.from = type.dims[i],
                                       .to = type.dims[i],
                                       .scale = build_real(call->g, DTYPE_FLOAT32, 1)};
    return resize;
}

/* The int32 size that an axis's scale gives it. `rounding` is SCALAR_FLOOR or SCALAR_ROUND_AWAY. */
static Node *scaled_size(Graph *g, ResizedAxis axis, ScalarOp rounding)
{
    Node *exact = build_with_size(g, SCALAR_MULTIPLY, axis.scale, axis.from);
    return build_cast(g, build_unary(g, rounding, exact), DTYPE_INT32);
}

/* Gives the axis this scale, and the size that follows from it, which is at most `most` rounded up.
 */
static void scale_axis(Graph *g, ResizedAxis *axis, Node *scale, double most, ScalarOp rounding)
{
    axis->scale = scale;
    Node *size = scaled_size(g, *axis, rounding);
    if (constant_of(size))
        axis->to = tensor_integer(constant_of(size), 0);
    else if (sizes_of(size))
        axis->to = *sizes_of(size);
    else
        axis->to = graph_learn_size(g, size, g->origin->name,
                                    (Range){0, (int64_t)fmin(ceil(most), 0x1p32)},
                                    "a scale is out of range");
}

/* What a scale of at most `scale` can make of the axis. */
static double most_scaled(Graph *g, const ResizedAxis *axis, float scale)
{
    float size = (float)size_bound(axis->from) * scale;
    if (!(scale > 0 && size < 0x1p31F))
        graph_fail(g, "cannot resize by a scale of %g", scale);
    return size;
}

/* One element of a list, as a scalar. Lists are taken apart, since some parts may be known. */
static Node *element_of(Graph *g, Node *list, int64_t position)
{
    if (list->op == &op_concat && list->type.rank == 1 && !list->varies) {
        int part = 0;
        for (; position >= list->in[part]->type.dims[0]; part++)
            position -= list->in[part]->type.dims[0];
        return element_of(g, list->in[part], position);
    }
    if (list->op == &op_reshape && !list->varies)
        return element_of(g, list->in[0], position);
    if (map_is(list, SCALAR_DIVIDE) && type_same_shape(list->in[0]->type, list->in[1]->type))
        return build_divide(g, element_of(g, list->in[0], position),
                            element_of(g, list->in[1], position));
    Node *flat = build_along_axis(g, list, 1, 0);
    return build_squeeze(g, build_slice_axis(g, flat, 0, position, 1, 1), 1);
}

/* Before opset 11 there was no operand for sizes, so exporters divide them by the input's. This
 * gives the bound of the size that was wanted, or -1 for any other scale. */
static double wanted_bound(Graph *g, const Node *scale, Size from)
{
    if (!map_is(scale, SCALAR_DIVIDE) || scale->in[1] != onnx_float_size(g, from))
        return -1;
    const Node *wanted = scale->in[0];
    if (constant_of(wanted))
        return tensor_real(constant_of(wanted), 0);
    return sizes_of(wanted) ? (double)size_bound(*sizes_of(wanted)) : -1;
}

static void read_scale(Call *call, ResizedAxis *axis, Node *scale)
{
    Graph *g = call->g;
    Import *import = call->frame->importer->import;
    const Tensor *known = import_known_value(import, scale);
    double most = known ? most_scaled(g, axis, (float)tensor_real(known, 0))
                        : wanted_bound(g, scale, axis->from);
    if (most >= 0) {
        scale_axis(g, axis, known ? build_constant(g, *known) : scale, most, SCALAR_FLOOR);
        return;
    }
    axis->scale = scale;
    axis->to = import_size(import, scaled_size(g, *axis, SCALAR_FLOOR), 0, "the scaled size");
}

/* The axes that a list of `count` scales or sizes is for. */
static Integers listed_axes(Call *call, int64_t count, int rank)
{
    Integers axes = attribute_integers(call, "axes");
    if (count != (axes.items ? axes.count : rank))
        graph_fail(call->g, "it should have one scale or size for each of %d axes",
                   axes.items ? axes.count : rank);
    return axes;
}

static void read_scales(Call *call, Resize *resize, Node *scales, int rank)
{
    Graph *g = call->g;
    int64_t count =
        call_fixed_size(call, type_elements(g->cx, scales->type), "the number of scales");
    Integers axes = listed_axes(call, count, rank);
    scales = build_cast(g, scales, DTYPE_FLOAT32);
    for (int i = 0; i < count; i++)
        read_scale(call, &resize->axes[integers_axis_at(call, axes, i, rank)],
                   element_of(g, scales, i));
}

typedef enum { STRETCH, NOT_LARGER, NOT_SMALLER } AspectPolicy;

/* to / from, which is a constant if one is a fixed multiple of the other. */
static Node *ratio_of(Graph *g, Size to, Size from)
{
    Size times;
    if (from == 0)
        return build_real(g, DTYPE_FLOAT32, 1);
    if (size_varies(to) && size_divide_exactly(g->cx, to, from, &times) && !size_varies(times))
        return build_real(g, DTYPE_FLOAT32, (double)times);
    if (size_varies(to) && size_divide_exactly(g->cx, from, to, &times) && !size_varies(times))
        return build_real(g, DTYPE_FLOAT32, 1 / (double)times);
    return build_with_size(g, SCALAR_DIVIDE, onnx_float_size(g, to), size_maximum(g->cx, from, 1));
}

/* Gives the listed axes the least or the greatest of their scales. */
static void keep_aspect_ratio(Graph *g, ResizedAxis **listed, int count, AspectPolicy policy)
{
    ScalarOp pick = policy == NOT_LARGER ? SCALAR_MINIMUM : SCALAR_MAXIMUM;
    Node *common = listed[0]->scale;
    float most = NAN;
    for (int i = 0; i < count; i++) {
        float own = constant_of(listed[i]->scale)
                        ? (float)tensor_real(constant_of(listed[i]->scale), 0)
                        : (float)size_bound(listed[i]->to) /
                              (float)larger(size_range(g->cx, listed[i]->from).low, 1);
        most = policy == NOT_LARGER ? fminf(most, own) : fmaxf(most, own);
        common = build_binary(g, pick, common, listed[i]->scale);
    }
    for (int i = 0; i < count; i++) {
        double bound = most_scaled(g, listed[i], most);
        if (policy == NOT_LARGER)
            bound = fmin(bound, (double)size_bound(listed[i]->to));
        scale_axis(g, listed[i], common, bound, SCALAR_ROUND_AWAY);
    }
}

static void read_sizes(Call *call, Resize *resize, AspectPolicy policy, int rank)
{
    Type sizes = integers_as_shape(call, call_known_sizes(call, 3, "the sizes"), DTYPE_INT64);
    Integers axes = listed_axes(call, sizes.rank, rank);
    ResizedAxis *listed[MAX_RANK];
    for (int i = 0; i < sizes.rank; i++) {
        listed[i] = &resize->axes[integers_axis_at(call, axes, i, rank)];
        listed[i]->to = sizes.dims[i];
        listed[i]->scale = ratio_of(call->g, listed[i]->to, listed[i]->from);
    }
    if (policy != STRETCH && sizes.rank > 0)
        keep_aspect_ratio(call->g, listed, sizes.rank, policy);
}

static void read_region(Call *call, Resize *resize, int rank)
{
    Graph *g = call->g;
    Integers axes = attribute_integers(call, "axes");
    int count = axes.items ? axes.count : rank;
    Node *region = call_shaped(call, 1, TYPE(DTYPE_FLOAT32, 2 * (int64_t)count));
    region = build_cast(g, region, DTYPE_FLOAT32);
    for (int i = 0; i < count; i++) {
        ResizedAxis *axis = &resize->axes[integers_axis_at(call, axes, i, rank)];
        Node *start = build_slice_axis(g, region, 0, i, 1, 1);
        Node *end = build_slice_axis(g, region, 0, count + i, 1, 1);
        if (onnx_is_resized(*axis) || !constant_equals(start, 0) || !constant_equals(end, 1)) {
            axis->start = start;
            axis->end = end;
        }
    }
}

static Node *upsample(Call *call)
{
    Node *x = call_input(call, 0);
    Resize resize = unchanged(call, x->type);
    Reals stated = attribute_reals(call, "scales");
    Node *scales = stated.items
                       ? build_array(call->g, TYPE(DTYPE_FLOAT32, stated.count), stated.items)
                       : call_input(call, 1);
    read_scales(call, &resize, scales, x->type.rank);
    return onnx_resample(resize, x);
}

static void read_method(Call *call, Resize *resize)
{
    resize->mapping = (Mapping)attribute_choice(
        call, "coordinate_transformation_mode",
        CHOICES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    resize->nearest = (NearestRule)attribute_choice(
        call, "nearest_mode", CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"));
    resize->antialias = attribute_flag(call, "antialias", false);
    resize->exclude_outside = attribute_flag(call, "exclude_outside", false);
    resize->sharpness = attribute_real(call, "cubic_coeff_a", -0.75);
    resize->outside_value = attribute_real(call, "extrapolation_value", 0);
}

static Node *resize_call(Call *call)
{
    if (call->opset < 11)
        return upsample(call);
    Node *x = call_input(call, 0), *sizes = call_optional(call, 3);
    Resize resize = unchanged(call, x->type);
    read_method(call, &resize);
    AspectPolicy policy = (AspectPolicy)attribute_choice(
        call, "keep_aspect_ratio_policy", CHOICES("stretch", "not_larger", "not_smaller"));
    if (sizes && type_count(sizes->type))
        read_sizes(call, &resize, policy, x->type.rank);
    else
        read_scales(call, &resize, call_input(call, 2), x->type.rank);
    if (resize.mapping == CROP_AND_RESIZE)
        read_region(call, &resize, x->type.rank);
    return onnx_resample(resize, x);
}

const Translation onnx_resizes[] = {
    {"Resize", resize_call, .inputs = 4, .any_size = true, .widens = true},
    {"Upsample", upsample, .inputs = 2, .any_size = true, .widens = true},
    {0},
};
