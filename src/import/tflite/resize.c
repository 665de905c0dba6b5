/* Image resizing. Sources and weights are worked out with the reference's own rounding, and fold
 * into tables where the sizes are fixed. */
#include "graph/fold.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/step.h"
#include "op/gather.h"

enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, MAX_RESIZED = 1 << 20 };

typedef struct {
    Size from, to;
    bool align_corners, half_pixel;
} Stretch;

static Size checked_side(Graph *g, Size side)
{
    const char *cause = format(g->cx, "an image's sides must be from 1 to %d", MAX_RESIZED);
    graph_require_at_most(g, 1, side, cause);
    graph_require_at_most(g, side, MAX_RESIZED, cause);
    return side;
}

/* The option for half-pixel centres follows the one for aligned corners. */
static Stretch read_stretch(const Step *step, int axis, int corners_field)
{
    Stretch stretch = {.from =
                           checked_side(step->g, step_input_of_rank(step, 0, 4)->type.dims[axis])};
    stretch.to = checked_side(step->g, step_exact_sizes(step, 1, 2, "the size").values[axis - 1]);
    stretch.align_corners = step_option_byte(step, corners_field);
    stretch.half_pixel = step_option_byte(step, corners_field + 1);
    return stretch;
}

/* A side, less what it loses when it is the centres of the corner pixels that line up. */
static Node *spanned(Graph *g, Stretch stretch, Size side, DType dtype)
{
    Size inset = stretch.align_corners ? size_is_less(g->cx, 1, stretch.to) : 0;
    return build_size(g, dtype, size_subtract(g->cx, side, inset));
}

/* Where each result lies in the source, counted from the edge of its first pixel. */
static Node *real_positions(Graph *g, Stretch stretch)
{
    Node *from = spanned(g, stretch, stretch.from, DTYPE_FLOAT32);
    Node *ratio = build_divide(g, from, spanned(g, stretch, stretch.to, DTYPE_FLOAT32));
    Node *at = build_cast(g, build_iota(g, 1, 0, stretch.to), DTYPE_FLOAT32);
    return build_multiply(g, stretch.half_pixel ? build_with(g, SCALAR_ADD, at, 0.5) : at, ratio);
}

static Node *held_inside(Graph *g, Node *pixels, Stretch stretch)
{
    pixels = build_with(g, SCALAR_MAXIMUM, build_cast(g, pixels, DTYPE_INT32), 0);
    return build_with_size(g, SCALAR_MINIMUM, pixels, size_subtract(g->cx, stretch.from, 1));
}

static Node *nearest_sources(Graph *g, Stretch stretch)
{
    ScalarOp rounding = stretch.align_corners ? SCALAR_ROUND_AWAY : SCALAR_FLOOR;
    return held_inside(g, build_unary(g, rounding, real_positions(g, stretch)), stretch);
}

/* How often each pixel is simply repeated, or 0. With a constant ratio, a smaller image's sources
 * are the first of the largest one's, so that one is enough to try. */
static int64_t repetitions(Graph *g, Stretch stretch)
{
    Size times;
    if (!size_divide_exactly(g->cx, stretch.to, stretch.from, &times) || size_varies(times) ||
        (size_varies(stretch.from) && stretch.align_corners))
        return 0;
    stretch.from = size_bound(stretch.from);
    stretch.to = stretch.from * times;
    const Tensor *sources = fold_deeply(g, nearest_sources(g, stretch), NULL);
    for (int64_t i = 0; i < stretch.to; i++)
        if (!sources || tensor_integer(sources, i) != i / times)
            return 0;
    return times;
}

static Node *nearest_along(const Step *step, Node *x, int axis)
{
    Graph *g = step->g;
    Stretch stretch = read_stretch(step, axis, 0);
    int64_t times = repetitions(g, stretch);
    return times ? build_repeat_elements(g, x, axis, times)
                 : build_take(g, x, nearest_sources(g, stretch), axis);
}

static Node *convert_nearest(Step *step)
{
    return nearest_along(step, nearest_along(step, step_input(step, 0), 1), 2);
}

/* The two neighbours of each result along one axis, laid along that axis of four. */
typedef struct {
    Node *sources[2], *weights[2];
} Neighbours;

static Neighbours real_neighbours(Graph *g, Stretch stretch, int axis)
{
    Node *at = build_along_axis(g, real_positions(g, stretch), 4, axis);
    at = stretch.half_pixel ? build_with(g, SCALAR_SUBTRACT, at, 0.5) : at;
    Node *lower = held_inside(g, build_unary(g, SCALAR_FLOOR, at), stretch);
    Node *upper = held_inside(g, build_unary(g, SCALAR_CEIL, at), stretch);
    Node *fraction = build_subtract(g, at, build_cast(g, lower, DTYPE_FLOAT32));
    return (Neighbours){{lower, upper},
                        {build_subtract(g, build_like(g, at, 1), fraction), fraction}};
}

/* Signed integers are interpolated at positions with ten bits of fraction. */
static Node *fixed_positions(Graph *g, Stretch stretch, int axis)
{
    Node *from =
        build_with(g, SCALAR_MULTIPLY, spanned(g, stretch, stretch.from, DTYPE_INT32), ONE);
    Node *to = spanned(g, stretch, stretch.to, DTYPE_INT32);
    Node *ratio = build_divide(g, build_add(g, from, build_with(g, SCALAR_DIVIDE, to, 2)), to);
    Node *at = build_multiply(g, build_iota(g, 4, axis, stretch.to), ratio);
    if (!stretch.half_pixel)
        return at;
    Node *half_step = build_with(g, SCALAR_DIVIDE, ratio, 2);
    return build_add(g, at, build_with(g, SCALAR_SUBTRACT, half_step, 0.5 * ONE));
}

static Neighbours fixed_neighbours(Graph *g, Stretch stretch, int axis, DType dtype)
{
    Node *at = fixed_positions(g, stretch, axis), *above = build_with(g, SCALAR_ADD, at, ONE - 1);
    Node *lower = held_inside(g, build_with(g, SCALAR_SHIFT_RIGHT, at, FRACTION_BITS), stretch);
    Node *upper = held_inside(g, build_with(g, SCALAR_SHIFT_RIGHT, above, FRACTION_BITS), stretch);
    Node *fraction = build_subtract(g, at, build_with(g, SCALAR_MULTIPLY, lower, ONE));
    fraction = build_cast(g, fraction, dtype);
    return (Neighbours){{lower, upper},
                        {build_subtract(g, build_real(g, dtype, ONE), fraction), fraction}};
}

static Neighbours find_neighbours(const Step *step, int axis, DType dtype)
{
    Stretch stretch = read_stretch(step, axis, 2);
    return dtype_is_float(dtype) ? real_neighbours(step->g, stretch, axis)
                                 : fixed_neighbours(step->g, stretch, axis, dtype);
}

static Node *convert_bilinear(Step *step)
{
    Graph *g = step->g;
    Node *image = step_input_of_rank(step, 0, 4);
    DType stored = image->type.dtype;
    bool fixed = stored == DTYPE_INT8 || stored == DTYPE_INT16;
    DType dtype = fixed ? dtype_accumulator(stored) : DTYPE_FLOAT32;
    Neighbours rows = find_neighbours(step, 1, dtype), columns = find_neighbours(step, 2, dtype);
    Node *indices[4] = {build_iota(g, 4, 0, image->type.dims[0])}, *sum = NULL;
    indices[3] = build_iota(g, 4, 3, image->type.dims[3]);
    for (int corner = 0; corner < 4; corner++) {
        indices[1] = rows.sources[corner % 2];
        indices[2] = columns.sources[corner / 2];
        Node *term = build_cast(g, build_gather(g, image, indices), dtype);
        term = build_multiply(g, term, rows.weights[corner % 2]);
        term = build_multiply(g, term, columns.weights[corner / 2]);
        sum = sum ? build_add(g, sum, term) : term;
    }
    if (fixed)
        sum = build_shift_round(g, sum, 2 * FRACTION_BITS);
    else if (!dtype_is_float(stored))
        sum = build_with(g, SCALAR_ADD, sum, 0.5);
    return build_cast(g, sum, stored);
}

enum { OPTIONS_BILINEAR = OPTIONS(15, 4), OPTIONS_NEAREST = OPTIONS(74, 2) };

const Builtin tflite_resizes[] = {
    {"RESIZE_NEAREST_NEIGHBOR", convert_nearest, 0, OPTIONS_NEAREST, .any_size = true},
    {"RESIZE_BILINEAR", convert_bilinear, 0, OPTIONS_BILINEAR, .any_size = true},
    {0},
};
