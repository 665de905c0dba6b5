/* Operators that take parts of a tensor, or replace one. */
#include "base/integer.h"
#include "import/operand_sizes.h"
#include "import/tflite/rows.h"
#include "op/agree.h"
#include "op/extremes.h"
#include "op/gather.h"
#include "op/indexing.h"

static Node *integers_input(const Step *step, int position, int count)
{
    Node *vector = step_input_of_rank(step, position, 1);
    if (vector->type.dims[0] != count || dtype_is_float(vector->type.dtype))
        graph_fail(step->g, "input %d is %s, but should have %d integers", position,
                   type_text(step->g->cx, vector->type), count);
    return vector;
}

/* An operand with one integer for each axis of the first input. */
static Node *per_axis_input(const Step *step, int position)
{
    return integers_input(step, position, step_input(step, 0)->type.rank);
}

static Node **run_time_starts(const Step *step, int position)
{
    Node *vector = per_axis_input(step, position);
    Node **starts = NEW_ARRAY(step->g->cx, Node *, MAX_RANK);
    for (int axis = 0; axis < vector->type.dims[0]; axis++)
        starts[axis] = rows_element(step->g, vector, axis);
    return starts;
}

/* A size of -1 takes what is left of the axis. */
static Size size_operand(const Step *step, Node *sizes, int position, Size whole)
{
    Graph *g = step->g;
    Node *size = rows_element(g, sizes, position);
    if (import_follows_from_sizes(step_import(step), size) || expected_range(g, size).low >= 0)
        return import_count(step_import(step), size, 0, whole, "a size");
    size = build_with(g, SCALAR_ADD, size, 1);
    Size more =
        import_count(step_import(step), size, 0, size_add(g->cx, whole, 1), "a size plus 1");
    return size_subtract(g->cx, more, 1);
}

static bool start_determines_shape(const Step *step)
{
    const Node *sizes = per_axis_input(step, 2);
    const Tensor *known = import_known_value(step_import(step), sizes);
    return type_count(sizes->type) &&
           (known ? tensor_range(known) : expected_range(step->g, sizes)).low < 0;
}

static bool data_decides_shape(const Step *step)
{
    Import *import = step_import(step);
    const Node *starts = per_axis_input(step, 1);
    return !import_follows_from_sizes(import, per_axis_input(step, 2)) ||
           (start_determines_shape(step) && !import_follows_from_sizes(import, starts));
}

static Size size_or_rest(Graph *g, Size size, Size start, Size whole)
{
    Context *cx = g->cx;
    if (size_range(cx, size).low >= 0 || size < -1)
        return size;
    size = size_select(cx, size_is_equal(cx, size, -1), size_subtract(cx, whole, start), size);
    if (!size_varies(size))
        return size;
    graph_require_at_most(g, 0, size, "a slice starts past the end of its axis");
    graph_require_at_most(g, size, whole, "a slice is longer than its axis");
    return size_clamp(cx, size, 0, whole);
}

static Node *build_any_slice(const Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0), *starts = per_axis_input(step, 1);
    bool starts_are_sizes = constant_of(starts) || sizes_of(starts) || start_determines_shape(step);
    Slice slice = {0};
    Type shape = x->type;
    for (int axis = 0; axis < shape.rank; axis++) {
        Size whole = shape.dims[axis];
        if (starts_are_sizes)
            slice.start[axis] = import_count(step_import(step), starts, axis, whole, "a start");
        slice.step[axis] = 1;
        Size size = size_operand(step, per_axis_input(step, 2), axis, whole);
        shape.dims[axis] = size_or_rest(g, size, slice.start[axis], whole);
    }
    if (starts_are_sizes)
        return build_slice(g, x, slice, shape);
    return build_gather(g, x,
                        indices_block(g, x->type, run_time_starts(step, 1), shape, OVERHANG_FAILS));
}

Node *slice_of_data(const Step *slice)
{
    const Origin *reader = slice->g->origin;
    slice->g->origin = slice->origin;
    Node *result = build_any_slice(slice);
    slice->g->origin = reader;
    return result;
}

static Node *convert_slice(Step *step)
{
    bool may_be_open = data_decides_shape(step) && step_input(step, 0)->type.rank;
    const OpenSlice *open = may_be_open ? rows_open_slice(step) : NULL;
    if (!open)
        return build_any_slice(step);
    step_bind_output(step, 0, (Binding){.open_slice = open});
    return NULL;
}

/* Its definition moves a block that would overhang. */
static Node *convert_update_slice(Step *step)
{
    Node *whole = step_input(step, 0), *block = step_input(step, 1);
    return rows_write_block(step, whole, block, run_time_starts(step, 2), OVERHANG_MOVES);
}

/* STRIDED_SLICE is NumPy's basic indexing, with a bit in each mask for each entry. */

enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, END_IS_OFFSET };

static bool masked(const Step *step, int field, int entry)
{
    return (uint64_t)step_option_int(step, field) >> entry & 1;
}

static Size entry_bound(const Step *step, int position, int entry, Size size)
{
    return import_place(step_import(step), step_input(step, position), entry, size, "a bound");
}

static Size from_start(Context *cx, Size position, Size size)
{
    return size_select(cx, size_is_less(cx, position, 0), size_add(cx, position, size), position);
}

/* x[i] has the same shape wherever i is, so one that comes from data is only an index. */
static Node *shrink_entry(const Step *step, Node *x, int axis, int entry, int64_t stride)
{
    Graph *g = step->g;
    Size size = x->type.dims[axis], begin = -(stride < 0);
    Node *index = rows_element(g, step_input(step, 1), entry);
    if (!masked(step, BEGIN_MASK, entry)) {
        if (!import_follows_from_sizes(step_import(step), index)) {
            index = build_reshape(g, index, type_scalar(index->type.dtype));
            return build_take(g, x, build_checked_index(g, index, size, FROM_EITHER_END), axis);
        }
        begin = entry_bound(step, 1, entry, size);
    }
    x = build_slice_axis(g, x, axis, from_start(g->cx, begin, size), 1, 1);
    return build_squeeze(g, x, 1U << axis);
}

static Node *slice_entry(const Step *step, Node *x, int axis, int entry, int64_t stride)
{
    Context *cx = step->g->cx;
    Size size = x->type.dims[checked_axis(step->g, axis, x->type.rank)];
    if (stride == 0)
        graph_fail(step->g, "a stride is 0");
    if (masked(step, SHRINK_MASK, entry))
        return shrink_entry(step, x, axis, entry, stride);
    bool falls = stride < 0;
    Size begin = masked(step, BEGIN_MASK, entry) ? -falls : entry_bound(step, 1, entry, size);
    if (masked(step, END_MASK, entry))
        return build_slice_between(step->g, x, axis, begin,
                                   falls ? size_subtract(cx, -1, size) : size, stride);
    Size end;
    if (step_option_byte(step, END_IS_OFFSET)) {
        Size first =
            size_clamp(cx, from_start(cx, begin, size), -falls, size_subtract(cx, size, falls));
        end = size_add(cx, first,
                       import_size(step_import(step), step_input(step, 2), entry, "an offset"));
    } else {
        end = entry_bound(step, 2, entry, size);
    }
    return build_slice_between(step->g, x, axis, begin, end, stride);
}

static Node *convert_strided_slice(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers strides = step_integers(step, 3, "the strides");
    int count = strides.count;
    for (int position = 1; position <= 2; position++)
        integers_input(step, position, count);
    for (int entry = 0, axis = 0; entry < count; entry++) {
        if (masked(step, ELLIPSIS_MASK, entry)) {
            int later = 0;
            for (int i = entry + 1; i < count; i++)
                later += !masked(step, NEW_AXIS_MASK, i);
            axis = (int)larger(axis, x->type.rank - later);
        } else if (masked(step, NEW_AXIS_MASK, entry)) {
            x = build_unsqueeze(step->g, x, axis++);
        } else {
            x = slice_entry(step, x, axis, entry, strides.values[entry]);
            axis += !masked(step, SHRINK_MASK, entry);
        }
    }
    return x;
}

static Node *convert_reverse(Step *step)
{
    Node *x = step_input(step, 0);
    AxisSet axes = step_axes(step, step_integers(step, 1, "the axes"), x->type.rank);
    for (int axis = 0; axis < x->type.rank; axis++)
        if (axes >> axis & 1)
            x = build_reverse(step->g, x, axis);
    return x;
}

/* Splits */

static void require_split(const Step *step, const Node *x, int axis, Size have, Size want)
{
    Context *cx = step->g->cx;
    graph_require_equal(step->g, have, want,
                        format(cx, "axis %d of %s does not split into its %d outputs", axis,
                               type_text(cx, x->type), step->source->outputs.count));
}

static Node *convert_split(Step *step)
{
    Context *cx = step->g->cx;
    Node *x = step_input(step, 1);
    int axis = checked_axis(step->g, step_integer(step, 0, "the axis"), x->type.rank);
    int count = step->source->outputs.count;
    require_split(step, x, axis, count ? size_remainder(cx, x->type.dims[axis], count) : 1, 0);
    Size size = size_divide_down(cx, x->type.dims[axis], count);
    for (int i = 0; i < count; i++)
        step_set_output(step, i,
                        build_slice_axis(step->g, x, axis, size_multiply(cx, size, i), 1, size));
    return NULL;
}

/* One size may be -1, for what the others leave. */
static Node *convert_uneven_split(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0), *listed = build_along_axis(g, step_input(step, 1), 1, 0);
    int axis = checked_axis(g, step_integer(step, 2, "the axis"), x->type.rank);
    int count = step->source->outputs.count;
    require_split(step, x, axis, listed->type.dims[0], count);
    listed = build_same_size(g, listed, 0, count);
    Size whole = x->type.dims[axis], rest = whole, start = 0;
    Size *sizes = NEW_ARRAY(g->cx, Size, count);
    for (int i = 0; i < count; i++) {
        sizes[i] = size_operand(step, listed, i, whole);
        rest = size_subtract(g->cx, rest, size_maximum(g->cx, sizes[i], 0));
    }
    for (int i = 0; i < count; i++) {
        Size size = size_or_rest(g, sizes[i], size_subtract(g->cx, whole, rest), whole);
        step_set_output(step, i, build_slice_axis(g, x, axis, start, 1, size));
        start = size_add(g->cx, start, size);
    }
    require_split(step, x, axis, start, whole);
    return NULL;
}

static Node *convert_unpack(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    int axis = checked_axis(g, step_option_int(step, 1), x->type.rank);
    require_split(step, x, axis, x->type.dims[axis], step->source->outputs.count);
    x = build_same_size(g, x, axis, step->source->outputs.count);
    for (int i = 0; i < x->type.dims[axis]; i++)
        step_set_output(step, i,
                        build_squeeze(g, build_slice_axis(g, x, axis, i, 1, 1), 1U << axis));
    return NULL;
}

enum {
    OPTIONS_STRIDED_SLICE = OPTIONS(32, 6),
    OPTIONS_SPLIT = OPTIONS(35, 1),
    OPTIONS_UNPACK = OPTIONS(64, 2),
    OPTIONS_SPLIT_V = OPTIONS(79, 1),
};

const Builtin tflite_slices[] = {
    {"SLICE", convert_slice, 0, NO_OPTIONS, .any_size = true},
    {"DYNAMIC_UPDATE_SLICE", convert_update_slice, 0, NO_OPTIONS, .any_size = true},
    {"STRIDED_SLICE", convert_strided_slice, 0, OPTIONS_STRIDED_SLICE, .any_size = true,
     .notes = "the strides are constant"},
    {"REVERSE_V2", convert_reverse, 0, NO_OPTIONS, .any_size = true},
    {"SPLIT", convert_split, 0, OPTIONS_SPLIT, .any_size = true},
    {"SPLIT_V", convert_uneven_split, 0, OPTIONS_SPLIT_V, .any_size = true},
    {"UNPACK", convert_unpack, 0, OPTIONS_UNPACK, .any_size = true},
    {0},
};
