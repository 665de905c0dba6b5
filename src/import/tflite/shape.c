/* Operators that ask for a shape, change one, or fill one. */
#include <math.h>

#include "import/range.h"
#include "import/tflite/quantized.h"
#include "op/shapes.h"

static KnownIntegers requested_shape(const Step *step)
{
    if (step_has_input(step, 1) && step_input(step, 1)->type.rank == 1)
        return step_sizes(step, 1, "the shape");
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
    Context *cx = step->g->cx;
    Node *x = step_input(step, 0);
    KnownIntegers sizes = requested_shape(step);
    int open = 0;
    while (open < sizes.count && sizes.values[open] != -1)
        open++;
    if (open < sizes.count)
        sizes.values[open] = 1;
    Type shape = type_checked(cx, step->origin, x->type.dtype, sizes.count, sizes.values);
    if (open < sizes.count && type_count(shape))
        shape.dims[open] = missing_size(cx, type_elements(cx, x->type), shape);
    return build_reshape(step->g, x, shape);
}

static Node *convert_squeeze(Step *step)
{
    Node *x = step_input(step, 0);
    KnownIntegers listed = step_option_list(step, 0);
    AxisSet axes = step_axes(step, listed, x->type.rank);
    return listed.count ? build_squeeze(step->g, x, axes) : build_squeeze_all(step->g, x);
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
    KnownIntegers times = step_exact_sizes(step, 1, x->type.rank, "the multiples");
    for (int axis = 0; axis < times.count; axis++)
        x = build_tile_axis(step->g, x, axis, times.values[axis]);
    return x;
}

static Node *shape_tensor(const Step *step, Type type)
{
    Node *sizes = build_sizes(step->g, TYPE(DTYPE_INT64, type.rank), type.dims);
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
        shaped[i] = build_zeros(g, step_shape(step, i, DTYPE_BOOL));
    align_to_broadcast(g, shaped, COUNT(shaped));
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
    return build_zeros(step->g, step_input(step, 0)->type);
}

static Node *range_operand(const Step *step, int position)
{
    Node *x = build_reshape(step->g, step_plain_input(step, position), type_scalar(DTYPE_BOOL));
    const Tensor *known = import_known_value(step_import(step), x);
    return known ? build_constant(step->g, *known) : x;
}

static Size known_length(Graph *g, DType dtype, double start, double limit, double stride)
{
    double span = dtype == DTYPE_FLOAT32 ? value_of_real(dtype, limit - start).real : limit - start;
    double count =
        ceil(dtype == DTYPE_FLOAT32 ? value_of_real(dtype, span / stride).real : span / stride);
    if (!(count >= 0 && count <= MAX_ELEMENTS))
        graph_fail(g, "cannot count from %g to %g in steps of %g", start, limit, stride);
    return (Size)count;
}

static Size range_length(const Step *step, Node *start, Node *limit, Node *stride)
{
    Graph *g = step->g;
    if (constant_of(start) && constant_of(limit) && constant_of(stride))
        return known_length(g, start->type.dtype, tensor_real(constant_of(start), 0),
                            tensor_real(constant_of(limit), 0),
                            tensor_real(constant_of(stride), 0));
    return import_range_length(step_import(step), start, limit, stride);
}

static Node *convert_range(Step *step)
{
    Graph *g = step->g;
    Node *start = range_operand(step, 0), *limit = range_operand(step, 1);
    Node *stride = range_operand(step, 2);
    Node *positions = build_iota(g, 1, 0, range_length(step, start, limit, stride));
    positions = build_cast(g, positions, step_output_dtype(step));
    return build_add(g, build_multiply(g, positions, stride), start);
}

enum {
    OPTIONS_RESHAPE = OPTIONS(17, 1),
    OPTIONS_SQUEEZE = OPTIONS(30, 1),
    OPTIONS_SHAPE = OPTIONS(55, 1),
};

const Builtin tflite_shapes[] = {
    {"RESHAPE", convert_reshape, 0, OPTIONS_RESHAPE, .any_size = true},
    {"SQUEEZE", convert_squeeze, 0, OPTIONS_SQUEEZE, .any_size = true},
    {"EXPAND_DIMS", convert_expand_dims, 0, NO_OPTIONS, .any_size = true},
    {"TRANSPOSE", convert_transpose, 0, NO_OPTIONS, .any_size = true},
    {"BROADCAST_TO", convert_broadcast, 0, NO_OPTIONS, .any_size = true},
    {"TILE", convert_tile, 0, NO_OPTIONS, .any_size = true},
    {"SHAPE", convert_shape, 0, OPTIONS_SHAPE, .any_size = true},
    {"RANK", convert_rank, 0, NO_OPTIONS, .any_size = true},
    {"BROADCAST_ARGS", convert_broadcast_arguments, 0, NO_OPTIONS, .any_size = true},
    {"FILL", convert_fill, 0, NO_OPTIONS, .any_size = true},
    {"ZEROS_LIKE", convert_zeros_like, 0, NO_OPTIONS, .any_size = true},
    {"RANGE", convert_range, 0, NO_OPTIONS, .any_size = true},
    {0},
};
