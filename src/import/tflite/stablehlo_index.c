/* StableHLO's gather and scatter. Both move a window of the operand for each vector of starts in
 * `indices`. The windows lie together in one tensor, the result or the updates:
 *
 *     its axes in `within`   go along a window, as do the operand's that are not `dropped`
 *     its other axes         tell the windows apart, as do those of `indices` */
#include "import/tflite/stablehlo.h"
#include "op/gather.h"
#include "op/join.h"

enum { OPERAND, INDICES, UPDATES };

/* The options of both operators have these fields in a row. */
enum { WITHIN, DROPPED, STARTED, VECTOR_AXIS };

typedef struct {
    Type batch;             /* of the windows' tensor, with size 1 within a window */
    int along[MAX_RANK];    /* for each axis of the operand, its axis there, or -1 */
    Node *starts[MAX_RANK]; /* for each axis of the operand, in the shape `batch`; NULL for 0 */
} Windows;

static void require_fit(const Step *step, bool fits)
{
    if (!fits)
        graph_fail(step->g, "its lists of axes do not fit the operand %s and the indices %s",
                   type_text(step->g->cx, step_input(step, OPERAND)->type),
                   type_text(step->g->cx, step_input(step, INDICES)->type));
}

static AxisSet rising_axes(const Step *step, KnownIntegers axes, int rank)
{
    for (int i = 0; i < axes.count; i++)
        require_fit(step, axes.values[i] > (i ? axes.values[i - 1] : -1) && axes.values[i] < rank);
    return step_axes(step, axes, rank);
}

/* With each vector along the last axis, in a signed type that holds any size. */
static Node *start_vectors(const Step *step, int first_field)
{
    Graph *g = step->g;
    Node *indices = step_input(step, INDICES);
    DType dtype = indices->type.dtype;
    int64_t axis = flat_integer(step->source->options, first_field + VECTOR_AXIS, DTYPE_INT64, 0);
    require_fit(step, axis >= 0 && axis <= indices->type.rank && !dtype_is_float(dtype));
    if (dtype == DTYPE_UINT32 || dtype == DTYPE_UINT64)
        indices = build_with(g, SCALAR_MINIMUM, indices, INT32_MAX);
    indices = build_cast(g, indices, dtype == DTYPE_INT64 ? dtype : DTYPE_INT32);
    return axis == indices->type.rank ? build_unsqueeze(g, indices, -1)
                                      : build_move_axis(g, indices, (int)axis, -1);
}

static Windows read_windows(const Step *step, int first_field)
{
    Graph *g = step->g;
    int operand_rank = step_input(step, OPERAND)->type.rank;
    Node *vectors = start_vectors(step, first_field);
    KnownIntegers within = step_option_longs(step, first_field + WITHIN);
    KnownIntegers dropped = step_option_longs(step, first_field + DROPPED);
    KnownIntegers started = step_option_longs(step, first_field + STARTED);
    int rank = vectors->type.rank - 1 + within.count;
    require_fit(step, rank <= MAX_RANK && within.count + dropped.count == operand_rank &&
                          started.count == type_dim(vectors->type, -1));

    Windows windows = {.batch = {.dtype = vectors->type.dtype, .rank = rank}};
    AxisSet is_within = rising_axes(step, within, rank);
    for (int axis = 0, next = 0; axis < rank; axis++)
        windows.batch.dims[axis] = is_within >> axis & 1 ? 1 : vectors->type.dims[next++];
    AxisSet is_dropped = rising_axes(step, dropped, operand_rank);
    for (int axis = 0, next = 0; axis < operand_rank; axis++)
        windows.along[axis] = is_dropped >> axis & 1 ? -1 : (int)within.values[next++];
    for (int i = 0; i < started.count; i++) {
        int64_t axis = started.values[i];
        require_fit(step, axis >= 0 && axis < operand_rank && !windows.starts[axis]);
        windows.starts[axis] =
            build_reshape(g, build_slice_axis(g, vectors, -1, i, 1, 1), windows.batch);
    }
    return windows;
}

/* Where the windows' elements lie along an axis of the operand, with each start held to a range. */
static Node *positions(Graph *g, const Windows *windows, int axis, Size size, Range held)
{
    int along = windows->along[axis];
    Node *offsets = along < 0 ? build_integer(g, DTYPE_INT32, 0)
                              : build_iota(g, windows->batch.rank, along, size);
    if (!windows->starts[axis])
        return offsets;
    Node *start = build_with_size(g, SCALAR_MAXIMUM, windows->starts[axis], held.low);
    start = build_cast(g, build_with_size(g, SCALAR_MINIMUM, start, held.high), DTYPE_INT32);
    return along < 0 ? start : build_add(g, start, offsets);
}

/* A window that would overhang the operand moves inside it. */
static Node *convert_gather(Step *step)
{
    enum { SIZES = VECTOR_AXIS + 1 };
    Graph *g = step->g;
    Node *operand = step_input(step, OPERAND), *indices[MAX_RANK];
    Windows windows = read_windows(step, 0);
    KnownIntegers sizes = stablehlo_list(step, SIZES, operand->type.rank, -1);
    Type shape = windows.batch;
    for (int axis = 0; axis < sizes.count; axis++) {
        Size size = sizes.values[axis], room = operand->type.dims[axis];
        require_fit(step, windows.along[axis] < 0 ? size == 1 : size >= 0);
        graph_require_at_most(g, size, room, "its slices are larger than the operand");
        indices[axis] =
            positions(g, &windows, axis, size, (Range){0, size_subtract(g->cx, room, size)});
        if (windows.along[axis] >= 0)
            shape.dims[windows.along[axis]] = size;
    }
    return build_broadcast(g, build_gather(g, operand, indices), shape);
}

/* An element that falls outside the operand is dropped. It goes to one more position along the
 * first axis that has starts, and that position is then cut off. */
static Node *scatter_inside(Graph *g, Node *operand, Node **indices, Node *updates,
                            ScalarOp combine, AxisSet started)
{
    Node *is_inside = build_integer(g, DTYPE_BOOL, true);
    int first = -1;
    for (int axis = MAX_RANK - 1; axis >= 0; axis--) {
        if (!(started >> axis & 1))
            continue;
        Node *is_early = build_with_size(g, SCALAR_LESS, indices[axis], operand->type.dims[axis]);
        Node *is_late =
            build_binary(g, SCALAR_LESS_EQUAL, build_like(g, indices[axis], 0), indices[axis]);
        is_inside =
            build_binary(g, SCALAR_AND, is_inside, build_binary(g, SCALAR_AND, is_early, is_late));
        first = axis;
    }
    if (first < 0 || constant_equals(is_inside, true))
        return build_scatter(g, operand, indices, updates, combine);
    Size size = operand->type.dims[first];
    Padding one_more = {0};
    one_more.after[first] = 1;
    indices[first] = build_select(g, is_inside, indices[first], build_size(g, DTYPE_INT32, size));
    Node *padded = build_pad(g, operand, one_more, build_like(g, operand, 0));
    return build_slice_axis(g, build_scatter(g, padded, indices, updates, combine), first, 0, 1,
                            size);
}

static Node *convert_scatter(Step *step)
{
    enum { FIRST_FIELD = 1, BODY = 6 };
    Graph *g = step->g;
    ScalarOp combine = stablehlo_combination(step, BODY);
    Node *operand = step_input(step, OPERAND), *indices[MAX_RANK] = {0};
    Windows windows = read_windows(step, FIRST_FIELD);
    Node *updates = step_input_of_rank(step, UPDATES, windows.batch.rank);
    AxisSet started = 0;
    for (int axis = 0; axis < operand->type.rank; axis++) {
        Size size = windows.along[axis] < 0 ? 1 : updates->type.dims[windows.along[axis]];
        Size room = operand->type.dims[axis];
        graph_require_at_most(g, size, room, "its updates are larger than the operand");
        /* Any start beyond these is as wholly outside. */
        Range held = {size_subtract(g->cx, 0, size), room};
        indices[axis] = positions(g, &windows, axis, size, held);
        started |= (AxisSet)(windows.starts[axis] != NULL) << axis;
    }
    return scatter_inside(g, operand, indices, updates, combine, started);
}

enum {
    OPTIONS_SCATTER = OPTIONS(SECOND_OPTIONS + 7, 7),
    OPTIONS_GATHER = OPTIONS(SECOND_OPTIONS + 16, 6),
};

const Builtin tflite_stablehlo_indexing[] = {
    {"STABLEHLO_GATHER", convert_gather, 0, OPTIONS_GATHER, .any_size = true},
    {"STABLEHLO_SCATTER", convert_scatter, 0, OPTIONS_SCATTER, .any_size = true,
     .notes = "into one tensor, by one operation"},
    {0},
};
