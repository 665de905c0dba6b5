#include "import/onnx/operators/resample.h"

#include <math.h>

#include "op/gather.h"
#include "op/reduce.h"

/* Beyond this many taps, a loop over them makes less code than a sum written out. */
enum { WRITTEN_OUT_TAPS = 4 };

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
    return build_divide(g, build_with(g, SCALAR_ADD, x, 0.5),
                        build_cast(g, axis.scale, x->type.dtype));
}

/* Shares between both ends what was lost by rounding the size down. Here alone, ONNX Runtime works
 * partly in float64. */
static Node *symmetric_coordinates(Graph *g, Node *x, ResizedAxis axis)
{
    Node *from = onnx_float_size(g, axis.from);
    Node *kept = build_divide(g, onnx_float_size(g, axis.to), build_multiply(g, axis.scale, from));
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

bool onnx_is_resized(ResizedAxis axis)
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
        at[i] = onnx_is_resized(axis) ? source_coordinates(resize, axis) : NULL;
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
Node *onnx_resample(Resize resize, Node *x)
{
    Graph *g = resize.g;
    DType dtype = x->type.dtype;
    int rank = x->type.rank;
    bool is_image = rank >= 3 && !onnx_is_resized(resize.axes[1]);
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
