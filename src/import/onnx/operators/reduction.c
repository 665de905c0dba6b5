/* Reductions, searches and running totals. */
#include <float.h>

#include "import/onnx/translation.h"
#include "import/operand_sizes.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/reduce.h"

typedef enum {
    REDUCE_SUM,
    REDUCE_PRODUCT,
    REDUCE_MINIMUM,
    REDUCE_MAXIMUM,
    REDUCE_MEAN,
    REDUCE_L1,
    REDUCE_SUM_SQUARE,
    REDUCE_L2, /* from here on, integers are computed as floats */
    REDUCE_LOG_SUM,
    REDUCE_LOG_SUM_EXP,
} Reducer;

static Node *log_sum_exp(Graph *g, Node *x, AxisSet axes)
{
    /* The shift is finite, so that an infinite maximum does not make a NaN. */
    double most = x->type.dtype == DTYPE_FLOAT64 ? DBL_MAX : FLT_MAX;
    Node *shift = build_clamp(g, build_reduce(g, x, SCALAR_MAXIMUM, axes), -most, most);
    Node *terms = build_unary(g, SCALAR_EXP, build_subtract(g, x, shift));
    return build_add(g, build_unary(g, SCALAR_LOG, build_reduce(g, terms, SCALAR_ADD, axes)),
                     shift);
}

/* The sum of 64-bit integers may overflow, so quotients and remainders are summed apart. */
static Node *wide_integer_mean(Graph *g, Node *x, AxisSet axes, Size count)
{
    Node *whole = build_reduce(g, build_with_size(g, SCALAR_DIVIDE, x, count), SCALAR_ADD, axes);
    Node *rest = build_reduce(g, build_with_size(g, SCALAR_REMAINDER, x, count), SCALAR_ADD, axes);
    Node *divisor = build_size(g, x->type.dtype, count);
    Node *lower = build_add(g, whole, build_floor_divide(g, rest, divisor));
    Node *has_fraction =
        build_with(g, SCALAR_NOT_EQUAL, build_binary(g, SCALAR_REMAINDER, rest, divisor), 0);
    Node *rounds_up =
        build_binary(g, SCALAR_AND, has_fraction, build_with(g, SCALAR_LESS, lower, 0));
    return build_add(g, lower, build_cast(g, rounds_up, x->type.dtype));
}

/* A mean of integers is truncated, and fits their type even where the sum does not. */
static Node *mean(Graph *g, Node *x, AxisSet axes)
{
    DType dtype = x->type.dtype;
    Size count = reduction_length(g->cx, x->type, axes);
    /* The standard leaves the mean of nothing undefined, and ONNX Runtime makes it 0. */
    if (count == 0)
        return build_reduce(g, build_widened(g, x), SCALAR_ADD, axes);
    count = size_maximum(g->cx, count, 1);
    if (dtype_size(dtype) == 8 && !dtype_is_float(dtype))
        return wide_integer_mean(g, x, axes, count);
    x = dtype_is_float(dtype) ? build_widened(g, x) : build_cast(g, x, DTYPE_INT64);
    return build_with_size(g, SCALAR_DIVIDE, build_reduce(g, x, SCALAR_ADD, axes), count);
}

static Node *reduced(Graph *g, Reducer reducer, Node *x, AxisSet axes)
{
    switch (reducer) {
    case REDUCE_SUM:
        break;
    case REDUCE_PRODUCT:
        return build_reduce(g, x, SCALAR_MULTIPLY, axes);
    case REDUCE_MINIMUM:
        return build_reduce(g, x, SCALAR_MINIMUM, axes);
    case REDUCE_MAXIMUM:
        return build_reduce(g, x, SCALAR_MAXIMUM, axes);
    case REDUCE_MEAN:
        return mean(g, x, axes);
    case REDUCE_L1:
        return reduced(g, REDUCE_SUM, build_unary(g, SCALAR_ABSOLUTE, x), axes);
    case REDUCE_SUM_SQUARE:
        return reduced(g, REDUCE_SUM, build_multiply(g, x, x), axes);
    case REDUCE_L2:
        return build_unary(g, SCALAR_SQRT, reduced(g, REDUCE_SUM_SQUARE, x, axes));
    case REDUCE_LOG_SUM:
        return build_unary(g, SCALAR_LOG, reduced(g, REDUCE_SUM, x, axes));
    case REDUCE_LOG_SUM_EXP:
        return log_sum_exp(g, x, axes);
    }
    return build_reduce(g, x, SCALAR_ADD, axes);
}

static Node *kept_or_dropped(Call *call, Node *result, AxisSet axes)
{
    return attribute_flag(call, "keepdims", true) ? result : build_squeeze(call->g, result, axes);
}

static Node *reduce(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    DType dtype = x->type.dtype;
    AxisSet axes = integers_as_axes(call, call_integers(call, "axes", 1), x->type.rank);
    if (!attribute_flag(call, "noop_with_empty_axes", false) && !axes)
        axes = (1U << x->type.rank) - 1;
    Reducer reducer = (Reducer)call->translation->variant;
    if (reducer >= REDUCE_L2 && !dtype_is_float(dtype))
        x = build_cast(g, x, DTYPE_FLOAT64);
    return kept_or_dropped(call, build_cast(g, reduced(g, reducer, x, axes), dtype), axes);
}

static Node *arg_reduce(Call *call)
{
    Node *x = call_input(call, 0);
    int axis = attribute_axis(call, "axis", 0, x->type.rank);
    bool greatest = call->translation->variant == REDUCE_MAXIMUM;
    bool last = attribute_flag(call, "select_last_index", false);
    Node *position = build_arg_reduce(call->g, x, axis, greatest, last);
    return kept_or_dropped(call, build_cast(call->g, position, DTYPE_INT64), 1U << axis);
}

static Node *top_k(Call *call)
{
    Graph *g = call->g;
    Node *x = call_input(call, 0);
    int axis = attribute_axis(call, "axis", -1, x->type.rank);
    Size k = call->opset < 10 ? attribute_count(call, "k", 0)
                              : import_count(call->frame->importer->import, call_scalar(call, 1), 0,
                                             x->type.dims[axis], "k");
    /* Sorted results are also a valid answer where any order will do. */
    (void)attribute_given(call, "sorted");
    Node *positions = build_top_k(g, x, axis, k, attribute_flag(call, "largest", true));
    call_set_output(call, 1, build_cast(g, positions, DTYPE_INT64));
    return build_gather(g, x, indices_along_axis(g, x->type, positions, axis));
}

static Node *cumulative(Call *call)
{
    Node *x = call_input(call, 0);
    int axis = checked_axis(call->g, call_known_integer(call, 1, "the axis"), x->type.rank);
    bool exclusive = attribute_flag(call, "exclusive", false);
    bool reverse = attribute_flag(call, "reverse", false);
    ScalarOp combine = (ScalarOp)call->translation->variant;
    return build_cumulative(call->g, x, combine, axis, exclusive, reverse);
}

/* A running sum of exp(x - best), rescaled whenever the best so far rises. One shift for the whole
 * axis would turn the early sums into 0. */
static Node *log_cumulative_sum_exp(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 1, MAX_RANK);
    int axis = attribute_axis(call, "axis", 0, x->type.rank);
    if (!type_count(x->type))
        return x;
    double most = x->type.dtype == DTYPE_FLOAT64 ? DBL_MAX : FLT_MAX;
    x = build_move_axis(g, x, axis, 0);
    Type row = type_without_axis(x->type, 0);
    Node *zeros = build_broadcast(g, build_like(g, x, 0), row);
    Node *lowest = build_broadcast(g, build_like(g, x, -most), row);

    Loop *loop = loop_begin(g, x->type.dims[0]);
    Node *total = loop_carry(loop, zeros), *shift = loop_carry(loop, lowest);
    Node *item = build_take(g, x, loop_counter(loop), 0);
    Node *next_shift = build_binary(g, SCALAR_MAXIMUM, shift, build_clamp(g, item, -most, most));
    Node *kept = build_unary(g, SCALAR_EXP, build_subtract(g, shift, next_shift));
    Node *added = build_unary(g, SCALAR_EXP, build_subtract(g, item, next_shift));
    Node *next_total = build_add(g, build_multiply(g, total, kept), added);
    loop_update(loop, total, next_total);
    loop_update(loop, shift, next_shift);
    int results =
        loop_stack(loop, build_add(g, build_unary(g, SCALAR_LOG, next_total), next_shift));
    loop_end(loop);
    return build_move_axis(g, loop_stacked(loop, results), 0, axis);
}

const Translation onnx_reductions[] = {
    {"ArgMax", arg_reduce, .inputs = 1, .any_size = true, .variant = REDUCE_MAXIMUM},
    {"ArgMin", arg_reduce, .inputs = 1, .any_size = true, .variant = REDUCE_MINIMUM},
    {"CumProd", cumulative, .inputs = 2, .any_size = true, .variant = SCALAR_MULTIPLY},
    {"CumSum", cumulative, .inputs = 2, .any_size = true, .variant = SCALAR_ADD},
    {"LogCumSumExp", log_cumulative_sum_exp, .inputs = 1, .any_size = true, .widens = true},
    {"ReduceL1", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_L1, .widens = true},
    {"ReduceL2", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_L2, .widens = true},
    {"ReduceLogSum", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_LOG_SUM,
     .widens = true},
    {"ReduceLogSumExp", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_LOG_SUM_EXP,
     .widens = true},
    {"ReduceMax", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_MAXIMUM},
    {"ReduceMean", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_MEAN},
    {"ReduceMin", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_MINIMUM},
    {"ReduceProd", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_PRODUCT},
    {"ReduceSum", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_SUM},
    {"ReduceSumSquare", reduce, .inputs = 2, .any_size = true, .variant = REDUCE_SUM_SQUARE,
     .widens = true},
    {"TopK", top_k, .inputs = 2, .any_size = true},
    {0},
};
