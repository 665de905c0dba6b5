/* Resize and Upsample, one axis at a time. Coordinates are float32, as in ONNX Runtime, so that
 * nearest neighbours agree. They are built as nodes, which fold into tables. */
#include <math.h>

#include "import/onnx/operators/interpolation.h"
#include "op/gather.h"
#include "op/reduce.h"

typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP_AND_RESIZE,
} Mapping;

typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, TOWARD_SOURCE } NearestRule;

typedef struct {
    int64_t from, to;
    float scale;
    Node *start, *end; /* of the region that is cropped, or NULL */
} ResizedAxis;

typedef struct {
    Graph *g;
    Interpolation kind;
    Mapping mapping;
    NearestRule nearest;
    bool antialias, exclude_outside;
    double sharpness, outside_value;
    ResizedAxis axes[MAX_RANK];
} Resize;

/* Beyond this many taps, a loop over them makes less code than a sum written out. */
enum { WRITTEN_OUT_TAPS = 4 };

static Node *cropped_coordinates(Graph *g, Node *x, ResizedAxis axis)
{
    double extent = (double)axis.from - 1;
    x = build_multiply(g, axis.to > 1 ? x : build_with(g, SCALAR_ADD, x, 0.5),
                       build_subtract(g, axis.end, axis.start));
    x = build_with(g, SCALAR_MULTIPLY, x, extent);
    x = build_with(g, SCALAR_DIVIDE, x, fmax((double)axis.to - 1, 1));
    return build_add(g, build_with(g, SCALAR_MULTIPLY, axis.start, extent), x);
}

static Node *centre_coordinates(Graph *g, Node *x, double scale, double offset)
{
    x = build_with(g, SCALAR_DIVIDE, build_with(g, SCALAR_ADD, x, 0.5), scale);
    return build_with(g, SCALAR_ADD, x, offset);
}

/* Where each element of the resized axis lies in the original. */
static Node *source_coordinates(const Resize *resize, ResizedAxis axis)
{
    Graph *g = resize->g;
    Node *x = build_cast(g, build_iota(g, 1, 0, axis.to), DTYPE_FLOAT32);
    double from = (double)axis.from, to = (double)axis.to, exact = from * axis.scale;
    switch (resize->mapping) {
    case HALF_PIXEL:
        break;
    case HALF_PIXEL_SYMMETRIC:
        return centre_coordinates(g, x, axis.scale, from / 2 * (1 - to / exact) - 0.5);
    case PYTORCH_HALF_PIXEL:
        if (axis.to == 1)
            return x;
        break;
    case ALIGN_CORNERS:
        if (axis.to == 1)
            return x;
        x = build_with(g, SCALAR_MULTIPLY, x, from - 1);
        return build_with(g, SCALAR_DIVIDE, x, to - 1);
    case ASYMMETRIC:
        return build_with(g, SCALAR_DIVIDE, x, axis.scale);
    case TF_HALF_PIXEL:
        return centre_coordinates(g, x, axis.scale, 0);
    case CROP_AND_RESIZE:
        return axis.start ? cropped_coordinates(g, x, axis) : x;
    }
    return centre_coordinates(g, x, axis.scale, -0.5);
}

static Node *nearest_index(const Resize *resize, ResizedAxis axis, Node *at)
{
    Graph *g = resize->g;
    NearestRule rule = resize->nearest;
    if (rule == TOWARD_SOURCE)
        rule = axis.scale < 1 ? CEIL : FLOOR;
    if (rule == PREFER_FLOOR || rule == PREFER_CEIL)
        at = build_with(g, SCALAR_ADD, at, rule == PREFER_CEIL ? 0.5 : -0.5);
    at = build_unary(g, rule == PREFER_FLOOR || rule == CEIL ? SCALAR_CEIL : SCALAR_FLOOR, at);
    return onnx_held_index(g, at, axis.from);
}

/* Antialiased windows differ in length, and zeros fill the shorter ones. Those taps must add
 * nothing even if their pixel is infinite. */
static Node *weighted(const Resize *resize, Node *samples, Node *weights)
{
    Graph *g = resize->g;
    Node *terms = build_multiply(g, samples, weights);
    if (!resize->antialias)
        return terms;
    return build_select(g, build_with(g, SCALAR_EQUAL, weights, 0), build_like(g, terms, 0), terms);
}

/* `indices` and `weights` are [resized, taps]. */
static Node *weighted_sum(const Resize *resize, Node *x, int axis, Node *indices, Node *weights)
{
    Graph *g = resize->g;
    int64_t taps = indices->type.dims[1];
    if (taps > WRITTEN_OUT_TAPS) {
        Node *samples = build_take(g, x, indices, axis);
        while (weights->type.rank < samples->type.rank - axis)
            weights = build_unsqueeze(g, weights, -1);
        AxisSet tap = 1U << (axis + 1);
        Node *sum = build_reduce(g, weighted(resize, samples, weights), SCALAR_ADD, tap);
        return build_squeeze(g, sum, tap);
    }
    Node *sum = NULL;
    for (int64_t tap = 0; tap < taps; tap++) {
        Node *index = build_squeeze(g, build_slice_axis(g, indices, 1, tap, 1, 1), 1U << 1);
        Node *weight =
            build_along_axis(g, build_slice_axis(g, weights, 1, tap, 1, 1), x->type.rank, axis);
        Node *term = weighted(resize, build_take(g, x, index, axis), weight);
        sum = sum ? build_add(g, sum, term) : term;
    }
    return sum;
}

static Node *interpolate(const Resize *resize, Node *x, int position, Node *at)
{
    Graph *g = resize->g;
    ResizedAxis axis = resize->axes[position];
    /* Antialiasing widens the kernel by as much as the axis shrinks. */
    double narrowing = resize->antialias && axis.to ? fmin(axis.scale, 1) : 1;
    int64_t reach = (int64_t)ceil((double)resize->kind / narrowing);
    Node *tap = build_cast(g, build_iota(g, 2, 1, 2 * reach), DTYPE_FLOAT32);
    at = build_unsqueeze(g, at, 1);
    Node *first = build_with(g, SCALAR_ADD, build_unary(g, SCALAR_FLOOR, at), 1 - (double)reach);
    Node *source = build_add(g, first, tap);
    Node *distance = build_with(g, SCALAR_MULTIPLY, build_subtract(g, source, at), narrowing);
    Node *weights = onnx_interpolation_weight(g, resize->kind, distance, resize->sharpness);
    if (resize->exclude_outside)
        weights = onnx_where_within(g, source, 0, (double)axis.from - 1, weights, 0);
    if (resize->exclude_outside || resize->antialias)
        weights = build_divide(g, weights, build_reduce(g, weights, SCALAR_ADD, 1U << 1));
    weights = build_cast(g, weights, x->type.dtype);
    return weighted_sum(resize, x, position, onnx_held_index(g, source, axis.from), weights);
}

static bool is_resized(ResizedAxis axis)
{
    return axis.scale != 1 || axis.from != axis.to || axis.start;
}

static Node *resize_axes(const Resize *resize, Node *x)
{
    Graph *g = resize->g;
    int rank = x->type.rank;
    Node *at[MAX_RANK] = {0}, *indices[MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        ResizedAxis axis = resize->axes[i];
        at[i] = is_resized(axis) ? source_coordinates(resize, axis) : NULL;
        if (resize->kind != INTERPOLATE_NEAREST)
            x = at[i] ? interpolate(resize, x, i, at[i]) : x;
        else if (at[i])
            indices[i] = build_along_axis(g, nearest_index(resize, axis, at[i]), rank, i);
        else
            indices[i] = build_iota(g, rank, i, axis.to);
    }
    if (resize->kind == INTERPOLATE_NEAREST)
        x = build_gather(g, x, indices);
    for (int i = 0; i < rank; i++)
        if (resize->axes[i].start && at[i])
            x = onnx_where_within(g, build_along_axis(g, at[i], rank, i), 0,
                                  (double)resize->axes[i].from - 1, x, resize->outside_value);
    return x;
}

/* An image whose channels stay as they are is resized channels-last, as its neighbours work. */
static Node *resize_tensor(Resize resize, Node *x)
{
    Graph *g = resize.g;
    DType dtype = x->type.dtype;
    int rank = x->type.rank;
    bool is_image = rank >= 3 && !is_resized(resize.axes[1]);
    bool rounds = resize.kind != INTERPOLATE_NEAREST && !dtype_is_float(dtype);
    if (is_image) {
        ResizedAxis channels = resize.axes[1];
        for (int i = 1; i < rank; i++)
            resize.axes[i] = i + 1 < rank ? resize.axes[i + 1] : channels;
        x = build_move_axis(g, x, 1, -1);
    }
    x = resize_axes(&resize, rounds ? build_cast(g, x, DTYPE_FLOAT32) : x);
    if (rounds)
        x = build_cast(g, build_unary(g, SCALAR_ROUND_EVEN, x), dtype);
    return is_image ? build_move_axis(g, x, -1, 1) : x;
}

/* Reading the operands */

static Resize unchanged(Call *call, Type type)
{
    Resize resize = {.g = call->g,
                     .kind = onnx_interpolation(call, INTERPOLATE_NEAREST),
                     .mapping = ASYMMETRIC,
                     .nearest = TOWARD_SOURCE};
    for (int i = 0; i < type.rank; i++)
        resize.axes[i] = (ResizedAxis){.from = type.dims[i], .to = type.dims[i], .scale = 1};
    return resize;
}

static void scale_axis(Graph *g, ResizedAxis *axis, float scale, float rounding)
{
    float size = floorf((float)axis->from * scale + rounding);
    if (!(scale > 0 && size < 0x1p31F))
        graph_fail(g, "cannot resize by a scale of %g", scale);
    axis->scale = scale;
    axis->to = (int64_t)size;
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

static void read_scales(Call *call, Resize *resize, const Tensor *scales, int rank)
{
    Integers axes = listed_axes(call, type_count(scales->type), rank);
    for (int i = 0; i < type_count(scales->type); i++)
        scale_axis(call->g, &resize->axes[integers_axis_at(call, axes, i, rank)],
                   (float)tensor_real(scales, i), 0);
}

typedef enum { STRETCH, NOT_LARGER, NOT_SMALLER } AspectPolicy;

static void read_sizes(Call *call, Resize *resize, AspectPolicy policy, int rank)
{
    Type sizes = integers_as_shape(call, call_known_integers(call, 3, "the sizes"), DTYPE_INT64);
    Integers axes = listed_axes(call, sizes.rank, rank);
    float common = NAN;
    for (int i = 0; i < sizes.rank; i++) {
        ResizedAxis *axis = &resize->axes[integers_axis_at(call, axes, i, rank)];
        axis->to = sizes.dims[i];
        axis->scale = axis->from ? (float)axis->to / (float)axis->from : 1;
        common = policy == NOT_LARGER ? fminf(common, axis->scale) : fmaxf(common, axis->scale);
    }
    for (int i = 0; i < sizes.rank && policy != STRETCH; i++)
        scale_axis(call->g, &resize->axes[integers_axis_at(call, axes, i, rank)], common, 0.5F);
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
        if (is_resized(*axis) || !constant_equals(start, 0) || !constant_equals(end, 1)) {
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
    Tensor scales = tensor_view(TYPE(DTYPE_FLOAT32, stated.count), stated.items);
    read_scales(call, &resize, stated.items ? &scales : call_known(call, 1, "the scales"),
                x->type.rank);
    return resize_tensor(resize, x);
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
        read_scales(call, &resize, call_known(call, 2, "the scales"), x->type.rank);
    if (resize.mapping == CROP_AND_RESIZE)
        read_region(call, &resize, x->type.rank);
    return resize_tensor(resize, x);
}

const Translation onnx_resizes[] = {
    {"Resize", resize_call, .inputs = 4, .widens = true},
    {"Upsample", upsample, .inputs = 2, .widens = true},
    {0},
};
