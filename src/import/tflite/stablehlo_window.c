/* StableHLO's padding, which can also go between elements, and its windows over any axes. A
 * WindowAxis describes both. */
#include "import/tflite/stablehlo.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/pool.h"
#include "op/reduce.h"

enum { OPERAND, FILLER };

static Node *filler(const Step *step)
{
    return build_reshape(step->g, step_input(step, FILLER), type_scalar(DTYPE_BOOL));
}

static WindowAxis checked(const Step *step, WindowAxis axis)
{
    window_axis_check(step->g->cx, step->origin, axis);
    return axis;
}

/* a b c becomes a . . b . . c */
static Node *spread_axis(Graph *g, Node *x, int axis, int64_t spread, Node *value)
{
    if (spread == 1)
        return x;
    Padding gaps = {0};
    Node *column = build_unsqueeze(g, x, axis + 1);
    gaps.after[axis + 1] = spread - 1;
    Node *rows = build_pad(g, column, gaps, value);
    Size length = type_extent(g->cx, rows->type, axis, axis + 2);
    Node *joined = build_reshape(g, rows, type_with_dim(x->type, axis, length));
    Size kept = size_maximum(g->cx, size_subtract(g->cx, length, spread - 1), 0);
    return build_slice_axis(g, joined, axis, 0, 1, kept);
}

/* Applies the spread and the padding of each axis, and leaves the axes without either. */
static Node *take_padding(Graph *g, Node *x, WindowAxis *axes, Node *value)
{
    Padding padding = {0};
    for (int axis = 0; axis < x->type.rank; axis++) {
        x = spread_axis(g, x, axis, axes[axis].spread, value);
        padding.before[axis] = axes[axis].before;
        padding.after[axis] = axes[axis].after;
        axes[axis].before = axes[axis].after = 0;
        axes[axis].spread = 1;
    }
    return build_pad(g, x, padding, value);
}

static Node *convert_pad(Step *step)
{
    enum { BEFORE, AFTER, BETWEEN };
    Node *x = step_input(step, OPERAND);
    int rank = x->type.rank;
    KnownIntegers before = stablehlo_list(step, BEFORE, rank, 0);
    KnownIntegers after = stablehlo_list(step, AFTER, rank, 0);
    KnownIntegers between = stablehlo_list(step, BETWEEN, rank, 0);
    WindowAxis axes[MAX_RANK];
    for (int i = 0; i < rank; i++)
        axes[i] = checked(
            step, (WindowAxis){1, 1, 1, before.values[i], after.values[i], between.values[i] + 1});
    return take_padding(step->g, x, axes, filler(step));
}

static Node *convert_dilate(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers spreads = step_exactly(step, 1, x->type.rank, "the dilations");
    for (int axis = 0; axis < spreads.count; axis++) {
        checked(step, (WindowAxis){1, 1, 1, .spread = spreads.values[axis]});
        x = spread_axis(step->g, x, axis, spreads.values[axis], step_input(step, 2));
    }
    return x;
}

/* Windows */

static bool slides(WindowAxis axis)
{
    return axis.size > 1 || axis.stride > 1 || axis.before || axis.after;
}

/* Whether it only pads the ends, by so little that every window still meets the data. */
static bool is_lightly_padded(WindowAxis axis)
{
    int64_t most = axis.dilation == 1 ? axis.size - 1 : 0;
    return axis.spread == 1 && axis.before >= 0 && axis.before <= most && axis.after >= 0 &&
           axis.after <= most;
}

/* The last axis that the window stays on becomes the channels, wherever the model has them. */
static Node *pooled(Graph *g, Node *x, const WindowAxis *axes, PoolKind kind)
{
    int rank = x->type.rank, channels = rank - 1;
    while (channels > 0 && slides(axes[channels]))
        channels--;
    bool has_batch = !slides(axes[0]), has_channels = channels > 0;
    Node *image = has_channels ? build_move_axis(g, x, channels, -1) : build_unsqueeze(g, x, -1);
    image = has_batch ? image : build_unsqueeze(g, image, 0);
    Window window = window_for(g, image->type);
    for (int axis = has_batch, next = 0; axis < rank; axis++)
        if (!has_channels || axis != channels)
            window.axes[next++] = axes[axis];
    Node *result = build_cast(g, build_pool(g, image, kind, window), x->type.dtype);
    result = has_batch ? result : build_squeeze(g, result, 1);
    return has_channels ? build_move_axis(g, result, -1, channels)
                        : build_squeeze(g, result, 1U << rank);
}

/* For what no pool does: gathers the taps of each window along one axis, and reduces them. */
static Node *reduced_along(Graph *g, Node *x, int axis, WindowAxis window, ScalarOp combine)
{
    Context *cx = g->cx;
    Size travel = size_subtract(cx, x->type.dims[axis], window_reach(window));
    Size count = size_maximum(cx, size_add(cx, size_divide_down(cx, travel, window.stride), 1), 0);
    Node *starts =
        build_with(g, SCALAR_MULTIPLY, build_iota(g, 2, 0, count), (double)window.stride);
    Node *taps =
        build_with(g, SCALAR_MULTIPLY, build_iota(g, 2, 1, window.size), (double)window.dilation);
    Node *windows = build_take(g, x, build_add(g, starts, taps), axis);
    return build_squeeze(g, build_reduce(g, windows, combine, 2U << axis), 2U << axis);
}

static bool is_identity(const Node *initial, ScalarOp combine)
{
    DType dtype = dtype_widened(initial->type.dtype);
    return constant_equals(initial, value_real(scalar_identity(combine, dtype), dtype));
}

/* Each window starts from the initial value, which also fills the padding. */
static Node *reduce_windows(const Step *step, WindowAxis *axes, ScalarOp combine)
{
    Graph *g = step->g;
    Node *x = step_input(step, OPERAND), *initial = filler(step);
    if (combine == SCALAR_SELECT || !scalar_accepts(combine, dtype_widened(x->type.dtype)))
        step_refuse_option(step, "this way of combining a window's values");
    int rank = x->type.rank, sliding = 0;
    bool is_pool = (combine == SCALAR_MAXIMUM || combine == SCALAR_ADD) && rank <= MAX_WINDOW_RANK;
    bool skips_padding = is_pool && (combine == SCALAR_MAXIMUM || is_identity(initial, combine));
    for (int axis = 0; axis < rank; axis++)
        skips_padding &= is_lightly_padded(axes[axis]);
    if (!skips_padding)
        x = take_padding(g, x, axes, initial);
    for (int axis = 0; axis < rank; axis++) {
        sliding += slides(axes[axis]);
        if (!is_pool && slides(axes[axis]))
            x = reduced_along(g, x, axis, axes[axis], combine);
    }
    if (is_pool && sliding)
        x = pooled(g, x, axes, combine == SCALAR_ADD ? POOL_SUM : POOL_MAXIMUM);
    return is_identity(initial, combine) ? x : build_binary(g, combine, x, initial);
}

static Node *convert_reduce_window(Step *step)
{
    enum { SIZES, STRIDES, SPREADS, DILATIONS, PADDING, BODY };
    int rank = step_input(step, OPERAND)->type.rank;
    KnownIntegers sizes = stablehlo_list(step, SIZES, rank, 1);
    KnownIntegers strides = stablehlo_list(step, STRIDES, rank, 1);
    KnownIntegers spreads = stablehlo_list(step, SPREADS, rank, 1);
    KnownIntegers dilations = stablehlo_list(step, DILATIONS, rank, 1);
    KnownIntegers padding = stablehlo_list(step, PADDING, 2 * rank, 0);
    WindowAxis axes[MAX_RANK] = {0};
    for (size_t i = 0; i < (size_t)rank; i++)
        axes[i] = checked(step, (WindowAxis){sizes.values[i], strides.values[i],
                                             dilations.values[i], padding.values[2 * i],
                                             padding.values[2 * i + 1], spreads.values[i]});
    return reduce_windows(step, axes, stablehlo_combination(step, BODY));
}

/* TensorFlow Lite's own form takes its window as operands, and has no padding. */
static Node *convert_unpadded_window(Step *step)
{
    enum { SIZES = 2, STRIDES, DILATIONS };
    static const ScalarOp functions[] = {SCALAR_ADD,     SCALAR_MULTIPLY, SCALAR_MINIMUM,
                                         SCALAR_MAXIMUM, SCALAR_AND,      SCALAR_OR};
    Type type = step_input(step, OPERAND)->type;
    int64_t function = step_option_int(step, 0) - 1;
    if (function < 0 || function >= COUNT(functions) ||
        (functions[function] >= SCALAR_AND && type.dtype != DTYPE_BOOL))
        step_refuse_option(step, "this way of combining a window's values");
    KnownIntegers sizes = step_exactly(step, SIZES, type.rank, "the window");
    KnownIntegers strides = step_exactly(step, STRIDES, type.rank, "the strides");
    KnownIntegers dilations = step_exactly(step, DILATIONS, type.rank, "the dilations");
    WindowAxis axes[MAX_RANK] = {0};
    for (int i = 0; i < type.rank; i++)
        axes[i] = checked(
            step, (WindowAxis){sizes.values[i], strides.values[i], dilations.values[i], 0, 0, 1});
    return reduce_windows(step, axes, stablehlo_for_type(functions[function], type.dtype));
}

enum {
    OPTIONS_PAD = OPTIONS(SECOND_OPTIONS + 10, 3),
    OPTIONS_REDUCE_WINDOW = OPTIONS(SECOND_OPTIONS + 13, 6),
    OPTIONS_UNPADDED_WINDOW = OPTIONS(SECOND_OPTIONS + 20, 1),
};

const Builtin tflite_stablehlo_windows[] = {
    {"STABLEHLO_PAD", convert_pad, 0, OPTIONS_PAD, .any_size = true},
    {"DILATE", convert_dilate, 0, NO_OPTIONS, .any_size = true,
     .notes = "the dilations are constant"},
    {"STABLEHLO_REDUCE_WINDOW", convert_reduce_window, 0, OPTIONS_REDUCE_WINDOW, .any_size = true,
     .notes = "of one tensor, by one operation"},
    {"REDUCE_WINDOW", convert_unpadded_window, 0, OPTIONS_UNPADDED_WINDOW, .any_size = true},
    {0},
};
