/* Image resizing. Sources and weights are tables, worked out with the reference's own rounding. */
#include <math.h>

#include "base/integer.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/step.h"
#include "op/gather.h"

enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, MAX_RESIZED = 1 << 20 };

typedef struct {
    int64_t from, to; /* sizes */
    bool align_corners, half_pixel;
} Stretch;

/* The option for half-pixel centres follows the one for aligned corners. */
static Stretch read_stretch(const Step *step, int axis, int corners_field)
{
    Stretch stretch = {.from = step_input_of_rank(step, 0, 4)->type.dims[axis]};
    stretch.to = step_exactly(step, 1, 2, "the size").values[axis - 1];
    if (smaller(stretch.from, stretch.to) < 1 || larger(stretch.from, stretch.to) > MAX_RESIZED)
        graph_fail(step->g, "an image's sides must be from 1 to %d", MAX_RESIZED);
    stretch.align_corners = step_option_byte(step, corners_field);
    stretch.half_pixel = step_option_byte(step, corners_field + 1);
    return stretch;
}

/* What both sizes lose when it is the centres of the corner pixels that line up. */
static int64_t inset(Stretch stretch)
{
    return stretch.align_corners && stretch.to > 1;
}

static float real_position(Stretch stretch, int64_t at)
{
    float ratio = (float)(stretch.from - inset(stretch)) / (float)(stretch.to - inset(stretch));
    return ((float)at + (stretch.half_pixel ? 0.5F : 0)) * ratio;
}

static Node *nearest_along(const Step *step, Node *x, int axis)
{
    Graph *g = step->g;
    Stretch stretch = read_stretch(step, axis, 0);
    int32_t *sources = NEW_ARRAY(g->cx, int32_t, stretch.to);
    int64_t times = stretch.to / stretch.from;
    bool repeats = stretch.to % stretch.from == 0;
    for (int64_t i = 0; i < stretch.to; i++) {
        float position = real_position(stretch, i);
        position = stretch.align_corners ? roundf(position) : floorf(position);
        sources[i] = (int32_t)smaller((int64_t)position, stretch.from - 1);
        repeats = repeats && sources[i] == i / times;
    }
    if (repeats)
        return build_repeat_elements(g, x, axis, times);
    return build_take(g, x, build_array(g, TYPE(DTYPE_INT32, stretch.to), sources), axis);
}

static Node *convert_nearest(Step *step)
{
    return nearest_along(step, nearest_along(step, step_input(step, 0), 1), 2);
}

/* In pixels. Signed integers are interpolated at positions with ten bits of fraction. */
static double bilinear_position(Stretch stretch, int64_t at, bool fixed)
{
    if (!fixed)
        return real_position(stretch, at) - (stretch.half_pixel ? 0.5F : 0);
    int64_t from = stretch.from - inset(stretch), to = stretch.to - inset(stretch);
    int64_t ratio = (ONE * from + to / 2) / to;
    int64_t position = at * ratio + (stretch.half_pixel ? ratio / 2 - ONE / 2 : 0);
    return (double)position / ONE;
}

/* The two neighbours of each result along one axis, laid along that axis of four. */
typedef struct {
    Node *sources[2], *weights[2];
} Neighbours;

static Neighbours find_neighbours(const Step *step, int axis, DType dtype)
{
    Graph *g = step->g;
    Stretch stretch = read_stretch(step, axis, 2);
    bool fixed = !dtype_is_float(dtype);
    double *positions = NEW_ARRAY(g->cx, double, stretch.to);
    for (int64_t i = 0; i < stretch.to; i++)
        positions[i] = bilinear_position(stretch, i, fixed);
    Node *position = build_constant(g, tensor_view(TYPE(DTYPE_FLOAT64, stretch.to), positions));
    position = build_along_axis(g, position, 4, axis);
    double last = (double)stretch.from - 1;
    Node *lower = build_clamp(g, build_unary(g, SCALAR_FLOOR, position), 0, last);
    Node *upper = build_clamp(g, build_unary(g, SCALAR_CEIL, position), 0, last);

    double one = fixed ? ONE : 1;
    Node *fraction = build_with(g, SCALAR_MULTIPLY, build_subtract(g, position, lower), one);
    Neighbours neighbours;
    neighbours.sources[0] = build_cast(g, lower, DTYPE_INT32);
    neighbours.sources[1] = build_cast(g, upper, DTYPE_INT32);
    neighbours.weights[1] = build_cast(g, fraction, dtype);
    neighbours.weights[0] = build_subtract(g, build_real(g, dtype, one), neighbours.weights[1]);
    return neighbours;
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
    {"RESIZE_NEAREST_NEIGHBOR", convert_nearest, 0, OPTIONS_NEAREST, NULL},
    {"RESIZE_BILINEAR", convert_bilinear, 0, OPTIONS_BILINEAR, NULL},
    {0},
};
