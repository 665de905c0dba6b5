/* Operators that read an image between its pixels, at places that come from data. */
#include <math.h>

#include "import/onnx/operators/interpolation.h"
#include "import/onnx/operators/window.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/reduce.h"

enum { MAX_TAPS = 4, MAX_SAMPLED_AXES = 3 };

/* The pixels that one axis contributes: whole float coordinates, and their weights. */
typedef struct {
    int count;
    Node *coordinates[MAX_TAPS], *weights[MAX_TAPS];
    Node *inside[MAX_TAPS]; /* false where a tap adds nothing; NULL if it always counts */
} Taps;

static Taps taps_around(Graph *g, Node *at, Interpolation kind)
{
    bool nearest = kind == INTERPOLATE_NEAREST;
    Taps taps = {.count = nearest ? 1 : 2 * (int)kind};
    Node *whole = build_unary(g, nearest ? SCALAR_ROUND_EVEN : SCALAR_FLOOR, at);
    Node *fraction = build_subtract(g, at, whole);
    for (int i = 0; i < taps.count; i++) {
        int offset = nearest ? 0 : i + 1 - (int)kind;
        taps.coordinates[i] = offset ? build_with(g, SCALAR_ADD, whole, offset) : whole;
        Node *distance = build_with(g, SCALAR_SUBTRACT, fraction, offset);
        taps.weights[i] = onnx_interpolation_weight(g, kind, distance, -0.75);
    }
    return taps;
}

static Taps with_zeros_outside(Graph *g, Taps taps, Size size)
{
    for (int i = 0; i < taps.count; i++)
        taps.inside[i] = onnx_is_within(g, taps.coordinates[i], size, 0);
    return taps;
}

/* Counts through every choice of one tap for each axis. An unused axis has no taps. */
static bool next_choice(int *choice, const Taps *axes)
{
    for (int i = MAX_SAMPLED_AXES - 1; i >= 0; i--) {
        if (++choice[i] < axes[i].count)
            return true;
        choice[i] = 0;
    }
    return false;
}

/* Combines the weighted pixels of x[batch, channel, ...] over every choice of taps. The result has
 * the shape that `batch` and the taps broadcast to, with the channels along axis 1. */
static Node *sample(Graph *g, Node *x, Node *batch, const Taps *axes, ScalarOp combine)
{
    int choice[MAX_SAMPLED_AXES] = {0}, spatial = x->type.rank - 2;
    Node *indices[MAX_RANK] = {batch, build_iota(g, batch->type.rank, 1, x->type.dims[1])};
    Node *total = NULL;
    do {
        Node *weight = NULL;
        for (int i = 0; i < spatial && i < MAX_SAMPLED_AXES; i++) {
            Node *factor = axes[i].weights[choice[i]];
            indices[2 + i] =
                onnx_held_index(g, axes[i].coordinates[choice[i]], x->type.dims[2 + i]);
            weight = weight ? build_multiply(g, weight, factor) : factor;
        }
        Node *term = build_multiply(g, build_gather(g, x, indices), weight);
        /* A weight of zero would make a NaN of an infinite pixel at the edge. */
        for (int i = 0; i < spatial && i < MAX_SAMPLED_AXES; i++)
            if (axes[i].inside[choice[i]])
                term = build_select(g, axes[i].inside[choice[i]], term, build_like(g, term, 0));
        total = total ? build_binary(g, combine, total, term) : term;
    } while (next_choice(choice, axes));
    return total;
}

/* GridSample */

typedef enum { OUTSIDE_ZEROS, OUTSIDE_BORDER, OUTSIDE_REFLECTION } Outside;

/* size * scale + offset, worked out in float64, as a scalar in the element type of `like`. */
static Node *real_of_size(Graph *g, const Node *like, Size size, double scale, double offset)
{
    Node *real = build_cast(g, build_size(g, DTYPE_INT32, size), DTYPE_FLOAT64);
    real = build_with(g, SCALAR_ADD, build_with(g, SCALAR_MULTIPLY, real, scale), offset);
    return build_cast(g, real, like->type.dtype);
}

/* Mirrors `at` into the span that starts at `low`. */
static Node *reflected(Graph *g, Node *at, double low, Size span)
{
    if (span <= 0)
        return build_like(g, at, 0);
    span = size_maximum(g->cx, span, 1);
    at = build_unary(g, SCALAR_ABSOLUTE, build_with(g, SCALAR_SUBTRACT, at, low));
    at = build_with_size(g, SCALAR_REMAINDER, at, size_multiply(g->cx, span, 2));
    at = build_unary(g, SCALAR_ABSOLUTE, build_with_size(g, SCALAR_SUBTRACT, at, span));
    return build_subtract(g, real_of_size(g, at, span, 1, low), at);
}

/* `at` runs from -1 to 1 across the axis. */
static Taps grid_taps(Call *call, Node *at, Size size)
{
    Graph *g = call->g;
    Outside outside =
        (Outside)attribute_choice(call, "padding_mode", CHOICES("zeros", "border", "reflection"));
    bool corners = attribute_flag(call, "align_corners", false);
    double low = corners ? 0 : -0.5;
    Size span = size_subtract(g->cx, size, corners);
    at = build_with(g, SCALAR_ADD, at, 1);
    at = build_multiply(g, at, real_of_size(g, at, span, 0.5, 0));
    at = build_with(g, SCALAR_ADD, at, low);
    Interpolation kind = onnx_interpolation(call, INTERPOLATE_LINEAR);
    /* A cubic kernel holds each of its taps to the border, and not its centre. */
    if (outside == OUTSIDE_BORDER && kind != INTERPOLATE_CUBIC)
        at = onnx_held_coordinate(g, at, size);
    Taps taps = taps_around(g, at, kind);
    for (int i = 0; i < taps.count && outside == OUTSIDE_REFLECTION; i++)
        taps.coordinates[i] = reflected(g, taps.coordinates[i], low, span);
    return outside == OUTSIDE_ZEROS ? with_zeros_outside(g, taps, size) : taps;
}

static Node *grid_sample(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 3, 2 + MAX_SAMPLED_AXES);
    int rank = x->type.rank, spatial = rank - 2;
    DType dtype = x->type.dtype;
    Type shape = type_with_dim(call_ranked(call, 1, rank, rank)->type, 0, x->type.dims[0]);
    Node *grid = build_move_axis(g, call_shaped(call, 1, type_with_dim(shape, -1, spatial)), -1, 1);
    x = build_cast(g, x, dtype_is_float(dtype) ? dtype : DTYPE_FLOAT32);
    grid = build_cast(g, grid, x->type.dtype);
    Taps axes[MAX_SAMPLED_AXES] = {{0}};
    for (int i = 0; i < spatial; i++)
        axes[i] = grid_taps(call, build_slice_axis(g, grid, 1, spatial - 1 - i, 1, 1),
                            x->type.dims[2 + i]);
    return build_cast(g, sample(g, x, build_iota(g, rank, 0, x->type.dims[0]), axes, SCALAR_ADD),
                      dtype);
}

static Node *affine_grid(Call *call)
{
    Graph *g = call->g;
    DType dtype = call_input(call, 0)->type.dtype;
    Type size = integers_as_shape(call, call_known_sizes(call, 1, "the size"), dtype);
    if (size.rank != 4 && size.rank != 5)
        graph_fail(g, "the size should have 4 or 5 entries");
    int spatial = size.rank - 2;
    Node *theta = call_shaped(call, 0, TYPE(dtype, size.dims[0], spatial, spatial + 1));
    bool corners = attribute_flag(call, "align_corners", false);
    Node *grid = NULL;
    for (int i = 0; i <= spatial; i++) {
        Node *term = build_move_axis(g, build_slice_axis(g, theta, 2, i, 1, 1), 2, 1);
        while (term->type.rank < size.rank)
            term = build_unsqueeze(g, term, 1);
        if (i < spatial) {
            Size count = size.dims[size.rank - 1 - i];
            Size gaps = size_maximum(g->cx, size_subtract(g->cx, count, corners), 1);
            Node *at = build_cast(g, build_iota(g, size.rank, spatial - i, count), DTYPE_FLOAT64);
            at = build_with(g, SCALAR_ADD, at, corners ? 0 : 0.5);
            at = build_multiply(g, at,
                                build_with_size(g, SCALAR_DIVIDE, build_like(g, at, 2), gaps));
            at = build_cast(g, build_with(g, SCALAR_SUBTRACT, at, 1), dtype);
            term = build_multiply(g, term, at);
        }
        grid = grid ? build_add(g, grid, term) : term;
    }
    return grid;
}

/* RoiAlign */

/* Bounds the work for a box that is absurdly larger than the image. */
enum { MAX_BIN_SAMPLES = 4096 };

/* One axis of every box, as [boxes, 1, 1, 1]. */
typedef struct {
    Node *start, *bin, *samples;
    Node *place; /* of each bin, along the result's axis */
} BoxAxis;

static BoxAxis box_axis(Call *call, Node *boxes, int axis, const char *size_name)
{
    Graph *g = call->g;
    int64_t bins = attribute_count(call, size_name, 1);
    double ratio = (double)attribute_integer(call, "sampling_ratio", 0);
    bool centred =
        call->opset >= 16 && !attribute_choice(call, "coordinate_transformation_mode",
                                               CHOICES("half_pixel", "output_half_pixel"));
    boxes = build_with(g, SCALAR_MULTIPLY, boxes, attribute_real(call, "spatial_scale", 1));
    boxes = build_with(g, SCALAR_SUBTRACT, boxes, centred ? 0.5 : 0);
    BoxAxis box = {.start = build_slice_axis(g, boxes, 1, 3 - axis, 1, 1)};
    Node *extent = build_subtract(g, build_slice_axis(g, boxes, 1, 5 - axis, 1, 1), box.start);
    box.bin = build_with(g, SCALAR_DIVIDE, centred ? extent : build_clamp(g, extent, 1, INFINITY),
                         (double)bins);
    box.samples = ratio > 0 ? build_like(g, boxes, ratio) : build_unary(g, SCALAR_CEIL, box.bin);
    box.samples = build_clamp(g, build_cast(g, box.samples, DTYPE_INT32), 0, MAX_BIN_SAMPLES);
    box.place = build_cast(g, build_iota(g, 4, axis, bins), boxes->type.dtype);
    return box;
}

static Taps box_taps(Graph *g, BoxAxis box, Node *number, Size size)
{
    DType dtype = box.bin->type.dtype;
    Node *at = build_add(g, box.start, build_multiply(g, box.place, box.bin));
    Node *within = build_with(g, SCALAR_ADD, build_cast(g, number, dtype), 0.5);
    within = build_multiply(g, within, box.bin);
    at = build_add(g, at, build_divide(g, within, build_cast(g, box.samples, dtype)));
    Taps taps = taps_around(g, onnx_held_coordinate(g, at, size), INTERPOLATE_LINEAR);
    for (int i = 0; i < taps.count; i++)
        taps.inside[i] = onnx_is_within(g, at, size, 1);
    return taps;
}

/* Boxes differ in how many samples their bins have, so a loop runs for the most that any needs. */
static Node *roi_align(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 4, 4);
    DType dtype = x->type.dtype;
    Size count = call_ranked(call, 2, 1, 1)->type.dims[0];
    Node *batch = build_checked_index(g, call_input(call, 2), x->type.dims[0], FROM_START_ONLY);
    batch = build_along_axis(g, batch, 4, 0);
    Node *boxes = call_shaped(call, 1, TYPE(dtype, count, 4));
    boxes = build_reshape(g, boxes, TYPE(dtype, count, 4, 1, 1));
    BoxAxis rows = box_axis(call, boxes, 2, "output_height");
    BoxAxis columns = box_axis(call, boxes, 3, "output_width");
    bool averages = !attribute_choice(call, "mode", CHOICES("avg", "max"));
    ScalarOp combine = averages ? SCALAR_ADD : SCALAR_MAXIMUM;
    Node *samples = build_multiply(g, rows.samples, columns.samples);
    Node *most = build_reduce(g, samples, SCALAR_MAXIMUM, 1U);
    Type result =
        TYPE(dtype, count, x->type.dims[1], rows.place->type.dims[2], columns.place->type.dims[3]);
    Node *zeros = build_broadcast(g, build_like(g, x, 0), result);
    Node *any = build_binary(g, SCALAR_LESS, build_like(g, most, 0), most);

    Loop *loop = loop_begin(g, (int64_t)MAX_BIN_SAMPLES * MAX_BIN_SAMPLES);
    Node *step = loop_counter(loop), *total = loop_carry(loop, zeros),
         *more = loop_carry(loop, any);
    Taps axes[MAX_SAMPLED_AXES] = {{0}};
    axes[0] = box_taps(g, rows, build_divide(g, step, columns.samples), x->type.dims[2]);
    axes[1] = box_taps(g, columns, build_binary(g, SCALAR_REMAINDER, step, columns.samples),
                       x->type.dims[3]);
    Node *value = sample(g, x, batch, axes, combine);
    Node *combined = build_binary(g, combine, total, value);
    combined = build_select(g, build_with(g, SCALAR_EQUAL, step, 0), value, combined);
    loop_update(loop, total,
                build_select(g, build_binary(g, SCALAR_LESS, step, samples), combined, total));
    loop_update(loop, more, build_binary(g, SCALAR_LESS, build_with(g, SCALAR_ADD, step, 1), most));
    loop_while(loop, more);
    loop_end(loop);
    total = loop_final(loop, total);
    if (!averages)
        return total;
    return build_divide(g, total, build_cast(g, build_clamp(g, samples, 1, INFINITY), dtype));
}

/* DeformConv */

/* The pixels under every tap: [batch * offset groups, channels of one, taps, places]. */
static Node *deformed_columns(Call *call, Node *x, const Window *window, Type output)
{
    Graph *g = call->g;
    int64_t groups = attribute_count(call, "offset_group", 1), spatial = window->rank;
    Type split = type_with_dim(x->type, 0, size_multiply(g->cx, x->type.dims[0], groups));
    WindowTaps regular = onnx_window_taps(g, window, onnx_image(call, 0)->type);
    x = build_reshape(g, x,
                      type_with_dim(split, 1, size_divide_down(g->cx, x->type.dims[1], groups)));
    int64_t taps = window_taps(window);
    Size places = type_extent(g->cx, output, 2, output.rank);
    Type each = TYPE(output.dtype, split.dims[0], 1, taps, places);
    Node *offsets = build_reshape(g, call_input(call, 2),
                                  TYPE(each.dtype, split.dims[0], taps, spatial, places));
    Taps axes[MAX_SAMPLED_AXES] = {{0}};
    for (int i = 0; i < spatial; i++) {
        Node *offset = build_reshape(g, build_slice_axis(g, offsets, 2, i, 1, 1), each);
        Node *at = build_cast(g, build_move_axis(g, regular.coordinates[i], 0, 1), each.dtype);
        axes[i] = taps_around(g, build_add(g, at, offset), INTERPOLATE_LINEAR);
        axes[i] = with_zeros_outside(g, axes[i], x->type.dims[2 + i]);
    }
    Node *columns = sample(g, x, build_iota(g, 4, 0, split.dims[0]), axes, SCALAR_ADD);
    Node *mask = call_optional(call, 4);
    return mask ? build_multiply(g, columns, build_reshape(g, mask, each)) : columns;
}

static Node *deformable_convolution(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 3, 2 + MAX_SAMPLED_AXES), *image = onnx_image(call, 0);
    Type filters = onnx_image(call, 1)->type;
    import_require_fixed(g, filters);
    Convolution how = onnx_convolution(call, image->type, filters);
    int rank = x->type.rank;
    Type output = window_output(call->cx, g->origin, &how.window, image->type);
    output = type_with_dim(type_permuted(output, order_moving(rank, -1, 1)), 1, filters.dims[0]);
    output = type_checked(call->cx, g->origin, output.dtype, rank, output.dims);

    int64_t depth = type_span(filters, 1, rank);
    Size places = type_extent(g->cx, output, 2, rank);
    Node *columns = build_reshape(g, deformed_columns(call, x, &how.window, output),
                                  TYPE(output.dtype, output.dims[0], how.groups, depth, places));
    Node *weights = build_reshape(
        g, call_input(call, 1), TYPE(output.dtype, how.groups, output.dims[1] / how.groups, depth));
    Node *sums = build_reshape(g, build_matmul(g, weights, columns, 0), output);
    Node *bias = call_optional(call, 3);
    return bias ? build_add(g, sums, build_along_axis(g, bias, rank, 1)) : sums;
}

const Translation onnx_sampling[] = {
    {"AffineGrid", affine_grid, .inputs = 2, .any_size = true, .widens = true},
    {"DeformConv", deformable_convolution, .inputs = 5, .any_size = true, .widens = true,
     .notes = "up to 3 spatial axes; weights of fixed shape"},
    {"GridSample", grid_sample, .inputs = 2, .any_size = true, .widens = true,
     .notes = "up to 3 spatial axes"},
    {"RoiAlign", roi_align, .inputs = 3, .any_size = true, .widens = true},
    {0},
};
