/* Resize and Upsample, one axis at a time. Coordinates are float32, as in ONNX Runtime, so that
 * nearest neighbours agree. They are built as nodes, which fold into tables where sizes are fixed.
 */
#include <math.h>

#include "base/integer.h"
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
    Size from, to;
    Node *scale;       /* a float32 scalar */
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

static Node *build_real_size(Graph *g, DType dtype, Size size)
{
    return build_cast(g, build_size(g, DTYPE_INT32, size), dtype);
}

/* x * (from - 1) / (to - 1), where a single element counts as two. */
static Node *between_corners(Graph *g, Node *x, ResizedAxis axis)
{
    x = build_with_size(g, SCALAR_MULTIPLY, x, size_subtract(g->cx, axis.from, 1));
    return build_with_size(g, SCALAR_DIVIDE, x,
                           size_maximum(g->cx, size_subtract(g->cx, axis.to, 1), 1));
}

static Node *if_single(Graph *g, ResizedAxis axis, Node *single, Node *otherwise)
{
    Size is_single = size_is_equal(g->cx, axis.to, 1);
    if (!size_varies(is_single))
        return is_single ? single : otherwise;
    return build_select(g, build_size(g, DTYPE_BOOL, is_single), single, otherwise);
}

static Node *cropped_coordinates(Graph *g, Node *x, ResizedAxis axis)
{
    x = if_single(g, axis, build_with(g, SCALAR_ADD, x, 0.5), x);
    x = between_corners(g, build_multiply(g, x, build_subtract(g, axis.end, axis.start)), axis);
    Size last = size_subtract(g->cx, axis.from, 1);
    return build_add(g, build_with_size(g, SCALAR_MULTIPLY, axis.start, last), x);
}

static Node *scaled_centres(Graph *g, Node *x, ResizedAxis axis)
{
    return build_divide(g, build_with(g, SCALAR_ADD, x, 0.5), build_cast(g, axis.scale, x->type.dtype));
}

/* Shares between both ends what was lost by rounding the size down. Here alone, ONNX Runtime works
 * partly in float64. */
static Node *symmetric_coordinates(Graph *g, Node *x, ResizedAxis axis)
{
    Node *from = build_real_size(g, DTYPE_FLOAT32, axis.from);
    Node *kept = build_divide(g, build_real_size(g, DTYPE_FLOAT32, axis.to),
                              build_multiply(g, axis.scale, from));
    Node *lost = build_subtract(g, build_like(g, kept, 1), kept);
    Node *offset = build_multiply(g, build_with(g, SCALAR_DIVIDE, from, 2), lost);
    x = scaled_centres(g, build_cast(g, x, DTYPE_FLOAT64), axis);
    x = build_add(g, build_cast(g, offset, DTYPE_FLOAT64), x);
    return build_cast(g, build_with(g, SCALAR_SUBTRACT, x, 0.5), DTYPE_FLOAT32);
}

/* Where each element of the resized axis lies in the original. */
static Node *source_coordinates(const Resize *resize, ResizedAxis axis)
{
    Graph *g = resize->g;
    Node *x = build_cast(g, build_iota(g, 1, 0, axis.to), DTYPE_FLOAT32);
    switch (resize->mapping) {
    case HALF_PIXEL:
    case PYTORCH_HALF_PIXEL:
        break;
    case HALF_PIXEL_SYMMETRIC:
        return symmetric_coordinates(g, x, axis);
    case ALIGN_CORNERS:
        return between_corners(g, x, axis);
    case ASYMMETRIC:
        return build_divide(g, x, axis.scale);
    case TF_HALF_PIXEL:
        /* As where sizes are fixed, an axis that keeps its scale is left alone. */
        return build_select(g, build_with(g, SCALAR_EQUAL, axis.scale, 1), x,
                            scaled_centres(g, x, axis));
    case CROP_AND_RESIZE:
        return axis.start ? cropped_coordinates(g, x, axis) : x;
    }
    Node *centres = build_with(g, SCALAR_ADD, scaled_centres(g, x, axis), -0.5);
    return resize->mapping == HALF_PIXEL ? centres : if_single(g, axis, x, centres);
}

/* As in ONNX Runtime, a coordinate this near to halfway is taken to have missed it by rounding. */
static const double tie_margin = 1e-6;

static Node *rounded(Graph *g, Node *at, NearestRule rule)
{
    Node *whole = build_unary(g, rule == CEIL ? SCALAR_CEIL : SCALAR_FLOOR, at);
    if (rule == CEIL || rule == FLOOR)
        return whole;
    Node *past_half = build_with(g, SCALAR_SUBTRACT, build_subtract(g, at, whole), 0.5);
    Node *stays =
        build_with(g, SCALAR_LESS, past_half, rule == PREFER_FLOOR ? tie_margin : -tie_margin);
    return build_select(g, stays, whole, build_with(g, SCALAR_ADD, whole, 1));
}

static Node *nearest_index(const Resize *resize, ResizedAxis axis, Node *at)
{
    Graph *g = resize->g;
    if (resize->nearest != TOWARD_SOURCE)
        return onnx_held_index(g, rounded(g, at, resize->nearest), axis.from);
    Node *shrinks = build_with(g, SCALAR_LESS, axis.scale, 1);
    at = build_select(g, shrinks, rounded(g, at, CEIL), rounded(g, at, FLOOR));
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
    Size taps = indices->type.dims[1];
    if (size_varies(taps) || taps > WRITTEN_OUT_TAPS) {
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

/* How far to each side the kernel reaches, once it is widened by 1 / `narrowing`. */
static Size kernel_reach(const Resize *resize, ResizedAxis axis, const Node *narrowing)
{
    Context *cx = resize->g->cx;
    if (constant_of(narrowing))
        return (Size)ceil((double)resize->kind / tensor_real(constant_of(narrowing), 0));
    /* The scale is at least (to - 1/2) / from. Taps beyond the kernel weigh nothing. */
    Size widened = size_divide_up(cx, size_multiply(cx, axis.from, 2 * (Size)resize->kind),
                                  size_affine(cx, axis.to, 2, -1));
    return size_maximum(cx, widened, resize->kind);
}

static Node *interpolate(const Resize *resize, Node *x, int position, Node *at)
{
    Graph *g = resize->g;
    ResizedAxis axis = resize->axes[position];
    /* Antialiasing widens the kernel by as much as the axis shrinks. */
    Node *narrowing = resize->antialias && axis.to ? build_with(g, SCALAR_MINIMUM, axis.scale, 1)
                                                   : build_like(g, at, 1);
    Size reach = kernel_reach(resize, axis, narrowing);
    Node *tap = build_cast(g, build_iota(g, 2, 1, size_multiply(g->cx, reach, 2)), DTYPE_FLOAT32);
    at = build_unsqueeze(g, at, 1);
    Node *first = build_with_size(g, SCALAR_ADD, build_unary(g, SCALAR_FLOOR, at),
                                  size_subtract(g->cx, 1, reach));
    Node *source = build_add(g, first, tap);
    Node *distance = build_multiply(g, build_subtract(g, source, at), narrowing);
    Node *weights = onnx_interpolation_weight(g, resize->kind, distance, resize->sharpness);
    if (resize->exclude_outside)
        weights = onnx_where_within(g, source, axis.from, weights, 0);
    if (resize->exclude_outside || resize->antialias)
        weights = build_divide(g, weights, build_reduce(g, weights, SCALAR_ADD, 1U << 1));
    weights = build_cast(g, weights, x->type.dtype);
    return weighted_sum(resize, x, position, onnx_held_index(g, source, axis.from), weights);
}

static bool is_resized(ResizedAxis axis)
{
    return !constant_equals(axis.scale, 1) || axis.from != axis.to || axis.start;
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
            x = onnx_where_within(g, build_along_axis(g, at[i], rank, i), resize->axes[i].from, x,
                                  resize->outside_value);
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
        resize.axes[i] = (ResizedAxis){.from = type.dims[i],
                                       .to = type.dims[i],
                                       .scale = build_real(call->g, DTYPE_FLOAT32, 1)};
    return resize;
}

static int64_t scaled_integer(Graph *g, int64_t from, float scale, float rounding)
{
    float size = floorf((float)from * scale + rounding);
    if (!(scale > 0 && size < 0x1p31F))
        graph_fail(g, "cannot resize by a scale of %g", scale);
    return (int64_t)size;
}

enum { MAX_TRIED_SIZES = 1 << 24 };

/* Looks for a fraction that, rounded down, scales every size in the range as float32 does. If any
 * does, then the greatest ratio of a result to its size does. */
static bool scale_by_fraction(Graph *g, ResizedAxis *axis, float scale, float rounding)
{
    Range sizes = size_range(g->cx, axis->from);
    int64_t numerator = 0, denominator = 1;
    if (sizes.high > MAX_TRIED_SIZES)
        return false;
    for (int64_t from = 1; from <= sizes.high; from++) {
        int64_t to = scaled_integer(g, from, scale, rounding);
        if (to * denominator > numerator * from) {
            numerator = to;
            denominator = from;
        }
    }
    for (int64_t from = larger(sizes.low, 1); from <= sizes.high; from++)
        if (from * numerator / denominator != scaled_integer(g, from, scale, rounding))
            return false;
    if (sizes.high * numerator > MAX_ELEMENTS)
        return false;
    axis->to = size_divide_down(g->cx, size_multiply(g->cx, axis->from, numerator), denominator);
    return true;
}

/* The int32 size that an axis's scale gives it. `rounding` is SCALAR_FLOOR or SCALAR_ROUND_AWAY. */
static Node *scaled_size(Graph *g, ResizedAxis axis, ScalarOp rounding)
{
    Node *exact = build_with_size(g, SCALAR_MULTIPLY, axis.scale, axis.from);
    return build_cast(g, build_unary(g, rounding, exact), DTYPE_INT32);
}

/* Gives the axis the size that follows from a scale of at most `most`. */
static void scale_axis(Graph *g, ResizedAxis *axis, Node *scale, float most, ScalarOp rounding)
{
    float half = rounding == SCALAR_FLOOR ? 0 : 0.5F;
    axis->scale = scale;
    axis->to = scaled_integer(g, size_bound(axis->from), most, half);
    if (constant_of(scale) && (!size_varies(axis->from) || scale_by_fraction(g, axis, most, half)))
        return;
    axis->to = graph_learn_size(g, scaled_size(g, *axis, rounding), g->origin->name,
                                (Range){0, axis->to}, "a scale is out of range");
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
    for (int i = 0; i < type_count(scales->type); i++) {
        float scale = (float)tensor_real(scales, i);
        scale_axis(call->g, &resize->axes[integers_axis_at(call, axes, i, rank)],
                   build_real(call->g, DTYPE_FLOAT32, scale), scale, SCALAR_FLOOR);
    }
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
    return build_with_size(g, SCALAR_DIVIDE, build_real_size(g, DTYPE_FLOAT32, to),
                           size_maximum(g->cx, from, 1));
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
        Range asked = {0, size_bound(listed[i]->to)};
        if (policy == NOT_SMALLER || constant_of(common)) {
            scale_axis(g, listed[i], common, most, SCALAR_ROUND_AWAY);
            continue;
        }
        listed[i]->scale = common;
        listed[i]->to = graph_learn_size(g, scaled_size(g, *listed[i], SCALAR_ROUND_AWAY),
                                         g->origin->name, asked, "a scale is out of range");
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
    if (policy != STRETCH && sizes.rank)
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
    {"Resize", resize_call, .inputs = 4, .any_size = true, .widens = true},
    {"Upsample", upsample, .inputs = 2, .any_size = true, .widens = true},
    {0},
};
