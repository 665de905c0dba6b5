/* Operators that take parts of a tensor, or replace one. */
#include "base/integer.h"
#include "import/tflite/rows.h"
#include "op/gather.h"
#include "op/indexing.h"

/* An operand with one integer for each axis of the first input. */
static Node *per_axis_input(const Step *step, int position)
{
    Node *vector = step_input_of_rank(step, position, 1);
    Type whole = step_input(step, 0)->type;
    if (vector->type.dims[0] != whole.rank || dtype_is_float(vector->type.dtype))
        graph_fail(step->g, "input %d is %s, but should have an integer for each axis of %s",
                   position, type_text(step->g->cx, vector->type), type_text(step->g->cx, whole));
    return vector;
}

static Node **run_time_starts(const Step *step, int position)
{
    Node *vector = per_axis_input(step, position);
    Node **starts = NEW_ARRAY(step->g->cx, Node *, MAX_RANK);
    for (int axis = 0; axis < vector->type.dims[0]; axis++)
        starts[axis] = rows_element(step->g, vector, axis);
    return starts;
}

/* A size of -1 reaches to the end, so that the start then determines the shape too. */
static bool start_determines_shape(const Tensor *sizes)
{
    return type_count(sizes->type) && tensor_range(sizes).low < 0;
}

static bool has_static_shape(const Step *step)
{
    Import *import = step->frame->translation->import;
    const Node *starts = per_axis_input(step, 1);
    const Tensor *sizes = import_known_value(import, per_axis_input(step, 2));
    return sizes && (!start_determines_shape(sizes) || import_known_value(import, starts));
}

static Node *convert_slice(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    const OpenSlice *open = has_static_shape(step) || !x->type.rank ? NULL : rows_open_slice(step);
    if (open) {
        step_bind_output(step, 0, (Binding){.open_slice = open});
        return NULL;
    }
    KnownIntegers sizes = step_integers(step, 2, "the size");
    bool fixed = constant_of(step_input(step, 1));
    for (int axis = 0; axis < sizes.count; axis++)
        fixed = fixed || sizes.values[axis] < 0;
    if (!fixed) {
        Type block = step_shape(step, 2, x->type.dtype);
        Node **starts = run_time_starts(step, 1);
        return build_gather(g, x, indices_block(g, x->type, starts, block, OVERHANG_FAILS));
    }
    KnownIntegers starts = step_integers(step, 1, "the start");
    Slice slice = {0};
    Type shape = x->type;
    for (int axis = 0; axis < shape.rank; axis++) {
        slice.start[axis] = starts.values[axis];
        slice.step[axis] = 1;
        int64_t size = sizes.values[axis];
        shape.dims[axis] = size == -1 ? shape.dims[axis] - slice.start[axis] : size;
    }
    return build_slice(g, x, slice, shape);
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

static Node *slice_entry(const Step *step, Node *x, int axis, int entry, const KnownIntegers *given)
{
    Graph *g = step->g;
    int64_t size = x->type.dims[checked_axis(g, axis, x->type.rank)];
    int64_t begin = given[0].values[entry], end = given[1].values[entry];
    int64_t stride = given[2].values[entry];
    if (stride == 0)
        graph_fail(g, "a stride is 0");
    if (masked(step, BEGIN_MASK, entry))
        begin = stride > 0 ? 0 : size - 1;
    int64_t first = begin < 0 ? begin + size : begin;
    if (masked(step, SHRINK_MASK, entry))
        return build_squeeze(g, build_slice_axis(g, x, axis, first, 1, 1), 1U << axis);
    if (masked(step, END_MASK, entry))
        end = stride > 0 ? size : -size - 1;
    else if (step_option_byte(step, END_IS_OFFSET))
        end += clamped(first, -(stride < 0), size - (stride < 0));
    return build_slice_between(g, x, axis, begin, end, stride);
}

static Node *convert_strided_slice(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers given[3] = {step_integers(step, 1, "the start")};
    int count = given[0].count;
    given[1] = step_exactly(step, 2, count, "the end");
    given[2] = step_exactly(step, 3, count, "the strides");
    for (int entry = 0, axis = 0; entry < count; entry++) {
        if (masked(step, ELLIPSIS_MASK, entry)) {
            int later = 0;
            for (int i = entry + 1; i < count; i++)
                later += !masked(step, NEW_AXIS_MASK, i);
            axis = (int)larger(axis, x->type.rank - later);
        } else if (masked(step, NEW_AXIS_MASK, entry)) {
            x = build_unsqueeze(step->g, x, axis++);
        } else {
            x = slice_entry(step, x, axis, entry, given);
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

static _Noreturn void refuse_split(const Step *step, const Node *x, int axis)
{
    graph_fail(step->g, "axis %d of %s does not split into its %d outputs", axis,
               type_text(step->g->cx, x->type), step->source->outputs.count);
}

static Node *convert_split(Step *step)
{
    Node *x = step_input(step, 1);
    int axis = checked_axis(step->g, step_integer(step, 0, "the axis"), x->type.rank);
    int count = step->source->outputs.count;
    if (!count || x->type.dims[axis] % count)
        refuse_split(step, x, axis);
    int64_t size = x->type.dims[axis] / count;
    for (int i = 0; i < count; i++)
        step_set_output(step, i, build_slice_axis(step->g, x, axis, i * size, 1, size));
    return NULL;
}

/* One size may be -1, for what the others leave. */
static Node *convert_uneven_split(Step *step)
{
    Node *x = step_input(step, 0);
    int axis = checked_axis(step->g, step_integer(step, 2, "the axis"), x->type.rank);
    const Tensor *sizes =
        import_require_value(step->frame->translation->import, step_input(step, 1), "the sizes");
    int count = step->source->outputs.count;
    if (type_count(sizes->type) != count)
        refuse_split(step, x, axis);
    int64_t rest = x->type.dims[axis], start = 0;
    for (int i = 0; i < count; i++)
        rest -= clamped(tensor_integer(sizes, i), 0, MAX_ELEMENTS);
    for (int i = 0; i < count; i++) {
        int64_t size = tensor_integer(sizes, i) == -1 ? rest : tensor_integer(sizes, i);
        step_set_output(step, i, build_slice_axis(step->g, x, axis, start, 1, size));
        start += size;
    }
    if (start != x->type.dims[axis])
        refuse_split(step, x, axis);
    return NULL;
}

static Node *convert_unpack(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    int axis = checked_axis(g, step_option_int(step, 1), x->type.rank);
    if (x->type.dims[axis] != step->source->outputs.count)
        refuse_split(step, x, axis);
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
    {"SLICE", convert_slice, 0, NO_OPTIONS, "the start may come from data"},
    {"DYNAMIC_UPDATE_SLICE", convert_update_slice, 0, NO_OPTIONS, NULL},
    {"STRIDED_SLICE", convert_strided_slice, 0, OPTIONS_STRIDED_SLICE, "the bounds are constant"},
    {"REVERSE_V2", convert_reverse, 0, NO_OPTIONS, NULL},
    {"SPLIT", convert_split, 0, OPTIONS_SPLIT, NULL},
    {"SPLIT_V", convert_uneven_split, 0, OPTIONS_SPLIT_V, NULL},
    {"UNPACK", convert_unpack, 0, OPTIONS_UNPACK, NULL},
    {0},
};
