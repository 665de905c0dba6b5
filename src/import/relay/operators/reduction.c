/* Operators that combine elements along axes. */
#include "import/relay/call.h"
#include "op/reduce.h"

/* Naming no axis means all of them. */
static AxisSet reduced_axes(const RelayCall *call, Type type)
{
    AxisSet all = (1U << type.rank) - 1, named = attr_axes(call, "axis", type.rank);
    if (!named)
        return all;
    return attr_flag(call, "exclude", false) ? all & ~named : named;
}

static Node *reduced_shape(const RelayCall *call, Node *x, AxisSet axes)
{
    return attr_flag(call, "keepdims", false) ? x : build_squeeze(call->g, x, axes);
}

static Node *reduce(RelayCall *call)
{
    Node *x = operand(call, 0);
    AxisSet axes = reduced_axes(call, x->type);
    return reduced_shape(call, build_reduce(call->g, x, (ScalarOp)call->variant, axes), axes);
}

static Node *mean(RelayCall *call)
{
    Node *x = operand(call, 0);
    AxisSet axes = reduced_axes(call, x->type);
    return reduced_shape(call, build_mean(call->g, x, axes), axes);
}

/* The second operand is the mean. */
static Node *variance(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand_float(call, 0);
    AxisSet axes = reduced_axes(call, x->type);
    Node *distance = build_subtract(g, x, operand(call, 1));
    Node *sums = build_reduce(g, build_multiply(g, distance, distance), SCALAR_ADD, axes);
    int64_t count =
        reduction_length(call->g->cx, x->type, axes) - attr_flag(call, "unbiased", false);
    return reduced_shape(call, build_with(g, SCALAR_DIVIDE, sums, (double)count), axes);
}

/* Over several axes, a position counts through them in row-major order. */
static Node *arg_reduce(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand(call, 0);
    Type kept = x->type;
    AxisSet axes = reduced_axes(call, kept);
    int64_t length = reduction_length(call->g->cx, kept, axes);
    for (int axis = 0, moved = 0; axis < kept.rank; axis++)
        if (axes >> axis & 1) {
            x = build_move_axis(g, x, axis - moved++, -1);
            kept.dims[axis] = 1;
        }
    x = build_reshape(g, x, TYPE(kept.dtype, type_count(kept), length));
    x = build_arg_reduce(g, x, 1, call->variant, attr_flag(call, "select_last_index", false));
    return reduced_shape(call, build_reshape(g, x, kept), axes);
}

static Node *cumulative(RelayCall *call)
{
    Graph *g = call->g;
    Node *x = operand(call, 0);
    x = build_cast(g, x, attr_dtype(call, "dtype", x->type.dtype));
    if (!attr_find(call, "axis"))
        x = build_reshape(g, x, TYPE(x->type.dtype, type_count(x->type)));
    int axis = attr_axis(call, "axis", 0, x->type.rank);
    return build_cumulative(g, x, (ScalarOp)call->variant, axis,
                            attr_flag(call, "exclusive", false), false);
}

#define REDUCE "axis, keepdims, exclude"

const RelayOperator relay_reductions[] = {
    {"all", reduce, .operands = 1, REDUCE, SCALAR_AND},
    {"any", reduce, .operands = 1, REDUCE, SCALAR_OR},
    {"argmax", arg_reduce, .operands = 1, REDUCE ", select_last_index", true},
    {"argmin", arg_reduce, .operands = 1, REDUCE ", select_last_index", false},
    {"cumprod", cumulative, .operands = 1, "axis, dtype, exclusive", SCALAR_MULTIPLY},
    {"cumsum", cumulative, .operands = 1, "axis, dtype, exclusive", SCALAR_ADD},
    {"max", reduce, .operands = 1, REDUCE, SCALAR_MAXIMUM},
    {"mean", mean, .operands = 1, REDUCE},
    {"min", reduce, .operands = 1, REDUCE, SCALAR_MINIMUM},
    {"prod", reduce, .operands = 1, REDUCE, SCALAR_MULTIPLY},
    {"sum", reduce, .operands = 1, REDUCE, SCALAR_ADD},
    {"variance", variance, .operands = 2, REDUCE ", unbiased"},
    {0},
};
