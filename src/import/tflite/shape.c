/* Operators that ask for a shape, change one, or fill one. */
#include <math.h>

#include "import/tflite/quantized.h"

static KnownIntegers requested_shape(const Step *step)
{
    if (step_has_input(step, 1) && step_input(step, 1)->type.rank == 1)
        return step_integers(step, 1, "the shape");
    if (flat_has(step->source->options, 0)) {
        KnownIntegers shape = step_option_list(step, 0);
        /* Early converters wrote a scalar's shape as [0]. */
        return shape.count == 1 && shape.values[0] == 0 ? (KnownIntegers){0} : shape;
    }
    Type declared = model_tensor_type(step->g->cx, step_output_tensor(step, 0));
    KnownIntegers shape = {.count = declared.rank};
    for (int axis = 0; axis < declared.rank; axis++)
        shape.values[axis] = declared.dims[axis];
    return shape;
}

static Node *convert_reshape(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers sizes = requested_shape(step);
    int open = 0;
    while (open < sizes.count && sizes.values[open] != -1)
        open++;
    if (open < sizes.count)
        sizes.values[open] = 1;
    Type shape = type_checked(step->g->cx, step->origin, x->type.dtype, sizes.count, sizes.values);
    if (open < sizes.count && type_count(shape))
        shape.dims[open] = type_count(x->type) / type_count(shape);
    return build_reshape(step->g, x, shape);
}

static Node *convert_squeeze(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers listed = step_option_list(step, 0);
    AxisSet axes = step_axes(step, listed, x->type.rank);
    return build_squeeze(step->g, x, listed.count ? axes : type_unit_axes(x->type));
}

static Node *convert_expand_dims(Step *step)
{
    Node *x = step_input(step, 0);
    return build_unsqueeze(step->g, x, (int)step_integer(step, 1, "the axis"));
}

static Node *convert_transpose(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers axes = step_exactly(step, 1, x->type.rank, "the permutation");
    AxisOrder order = {{0}};
    for (int axis = 0; axis < axes.count; axis++)
        order.from[axis] = (int)axes.values[axis];
    return build_transpose(step->g, x, order);
}

static Node *convert_broadcast(Step *step)
{
    Node *x = step_input(step, 0);
    return build_broadcast(step->g, x, step_shape(step, 1, x->type.dtype));
}

static Node *convert_tile(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers times = step_exactly(step, 1, x->type.rank, "the multiples");
    for (int axis = 0; axis < times.count; axis++)
        x = build_tile_axis(step->g, x, axis, times.values[axis]);
    return x;
}

static Node *shape_tensor(const Step *step, Type type)
{
    Node *sizes = build_array(step->g, TYPE(DTYPE_INT64, type.rank), type.dims);
    return build_cast(step->g, sizes, step_output_dtype(step));
}

static Node *convert_shape(Step *step)
{
    return shape_tensor(step, step_input(step, 0)->type);
}

static Node *convert_rank(Step *step)
{
    return build_integer(step->g, DTYPE_INT32, step_input(step, 0)->type.rank);
}

static Node *convert_broadcast_arguments(Step *step)
{
    Graph *g = step->g;
    Node *shaped[2];
    for (int i = 0; i < COUNT(shaped); i++)
        shaped[i] = build_filled(g, step_shape(step, i, DTYPE_BOOL), (Value){.integer = 0});
    align_ranks(g, shaped, COUNT(shaped));
    Node pair = {.input_count = COUNT(shaped), .in = shaped, .origin = step->origin};
    return shape_tensor(step, infer_broadcast(g->cx, &pair, 0));
}

static Node *convert_fill(Step *step)
{
    Node *value = step_input(step, 1);
    value = build_reshape(step->g, value, type_scalar(value->type.dtype));
    return build_broadcast(step->g, value, step_shape(step, 0, value->type.dtype));
}

static Node *convert_zeros_like(Step *step)
{
    return build_filled(step->g, step_input(step, 0)->type, (Value){.integer = 0});
}

static double known_number(const Step *step, int position)
{
    Import *import = step->frame->translation->import;
    Node *x = build_reshape(step->g, step_plain_input(step, position), type_scalar(DTYPE_BOOL));
    return tensor_real(import_require_value(import, x, "the bounds and the step"), 0);
}

static Node *convert_range(Step *step)
{
    Graph *g = step->g;
    DType dtype = step_output_dtype(step);
    double start = known_number(step, 0), limit = known_number(step, 1);
    double stride = known_number(step, 2);
    double span = dtype == DTYPE_FLOAT32 ? value_of_real(dtype, limit - start).real : limit - start;
    double count =
        ceil(dtype == DTYPE_FLOAT32 ? value_of_real(dtype, span / stride).real : span / stride);
    if (!(count >= 0 && count <= MAX_ELEMENTS))
        graph_fail(g, "cannot count from %g to %g in steps of %g", start, limit, stride);
    Node *positions = build_cast(g, build_iota(g, 1, 0, (int64_t)count), dtype);
    return build_with(g, SCALAR_ADD, build_with(g, SCALAR_MULTIPLY, positions, stride), start);
}

enum {
    OPTIONS_RESHAPE = OPTIONS(17, 1),
    OPTIONS_SQUEEZE = OPTIONS(30, 1),
    OPTIONS_SHAPE = OPTIONS(55, 1),
};

const Builtin tflite_shapes[] = {
    {"RESHAPE", convert_reshape, 0, OPTIONS_RESHAPE, NULL},
    {"SQUEEZE", convert_squeeze, 0, OPTIONS_SQUEEZE, NULL},
    {"EXPAND_DIMS", convert_expand_dims, 0, NO_OPTIONS, NULL},
    {"TRANSPOSE", convert_transpose, 0, NO_OPTIONS, NULL},
    {"BROADCAST_TO", convert_broadcast, 0, NO_OPTIONS, NULL},
    {"TILE", convert_tile, 0, NO_OPTIONS, NULL},
    {"SHAPE", convert_shape, 0, OPTIONS_SHAPE, NULL},
    {"RANK", convert_rank, 0, NO_OPTIONS, NULL},
    {"BROADCAST_ARGS", convert_broadcast_arguments, 0, NO_OPTIONS, NULL},
    {"FILL", convert_fill, 0, NO_OPTIONS, NULL},
    {"ZEROS_LIKE", convert_zeros_like, 0, NO_OPTIONS, NULL},
    {"RANGE", convert_range, 0, NO_OPTIONS, "the operands are constant"},
    {0},
};
