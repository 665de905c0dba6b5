/* Pools, reductions and searches. */
#include <math.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "import/operand_sizes.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/product.h"
#include "import/tflite/quantized.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/pool.h"
#include "op/reduce.h"

enum { POOL_STRIDE_WIDTH = 1, POOL_STRIDE_HEIGHT, POOL_WIDTH, POOL_HEIGHT, POOL_ACTIVATION };

static Node *pooled(const Step *step, Node *image, PoolKind kind)
{
    Window window = window_for(step->g, image->type);
    window.axes[0].size = step_option_int(step, POOL_HEIGHT);
    window.axes[0].stride = step_option_int(step, POOL_STRIDE_HEIGHT);
    window.axes[1].size = step_option_int(step, POOL_WIDTH);
    window.axes[1].stride = step_option_int(step, POOL_STRIDE_WIDTH);
    product_pad_window(step, &window, image->type);
    return build_pool(step->g, image, kind, window);
}

/* Quantised pools work on the stored values, and do not rescale. */
static Node *convert_pool(Step *step)
{
    Node *result = pooled(step, step_input_of_rank(step, 0, 4), step->builtin->variant);
    Fused activation = step_option_byte(step, POOL_ACTIVATION);
    if (!step_is_quantized(step, 0))
        return step_activate(step, result, activation);
    Narrowing to = step_narrowing(step, activation);
    return (activation == FUSED_NONE ? build_clamp : build_replaceable_clamp)(
        step->g, result, (double)to.low, (double)to.high);
}

static Node *convert_l2_pool(Step *step)
{
    Graph *g = step->g;
    step_plain_input(step, 0);
    Node *image = step_input_of_rank(step, 0, 4);
    Node *mean = pooled(step, build_multiply(g, image, image), POOL_AVERAGE);
    Fused activation = step_option_byte(step, POOL_ACTIVATION);
    return step_activate(step, build_unary(g, SCALAR_SQRT, mean), activation);
}

static AxisSet reduced_axes(const Step *step)
{
    int rank = step_input(step, 0)->type.rank;
    return rank ? step_axes(step, step_integers(step, 1, "the axes"), rank) : 0;
}

static Node *keep_or_drop_axes(const Step *step, Node *result)
{
    return step_option_byte(step, 0) ? result : build_squeeze(step->g, result, reduced_axes(step));
}

static Size reduced_count(const Step *step)
{
    return reduction_length(step->g->cx, step_input(step, 0)->type, reduced_axes(step));
}

/* The scale from the input's steps to the output's, over `divisor`. The reference divides the
 * multiplier in integers, so this is not the nearest scale. */
static FixedScale divided_scale(const Step *step, int64_t divisor)
{
    double ratio = (double)step_input_affine(step, 0).scale / step_output_affine(step).scale;
    FixedScale scale = step_fixed_scale(step, ratio);
    int shift = 0;
    while (divisor >> (shift + 1) && shift < 31 + scale.shift)
        shift++;
    return (FixedScale){(int32_t)(((int64_t)scale.multiplier << shift) / divisor),
                        scale.shift - shift};
}

/* `x` times divided_scale, for a divisor that varies. */
static Node *rescale_and_divide(const Step *step, Node *x, Size divisor)
{
    Graph *g = step->g;
    FixedScale scale = divided_scale(step, 1);
    Node *count = build_size(g, DTYPE_INT32, divisor);
    Node *zeros = build_unary(g, SCALAR_LEADING_ZEROS, count);
    Node *shift = build_subtract(g, build_like(g, zeros, 31), zeros);
    shift = build_with_replaceable(g, SCALAR_MINIMUM, shift, (double)larger(31 + scale.shift, 0));
    Node *multiplier = build_replaceable(g, build_integer(g, DTYPE_INT64, scale.multiplier));
    multiplier = build_binary(g, SCALAR_SHIFT_LEFT, multiplier, build_cast(g, shift, DTYPE_INT64));
    multiplier = build_cast(g, build_with_size(g, SCALAR_DIVIDE, multiplier, divisor), DTYPE_INT32);
    shift = build_subtract(g, build_replaceable(g, build_like(g, x, scale.shift)), shift);
    return build_rescale_by(g, x, multiplier, shift);
}

static Node *quantized_sum(const Step *step, Size divisor)
{
    Graph *g = step->g;
    Node *x = build_cast(g, step_input(step, 0), DTYPE_INT32);
    Node *sum = build_reduce(g, x, SCALAR_ADD, reduced_axes(step));
    Node *count = build_size(g, DTYPE_INT32, reduced_count(step));
    sum = build_add(
        g, sum,
        build_with_replaceable(g, SCALAR_MULTIPLY, count, -step_input_affine(step, 0).zero));
    Narrowing to = step_narrowing(step, FUSED_NONE);
    if (size_varies(divisor))
        return build_narrow(g, rescale_and_divide(step, sum, divisor), to);
    FixedScale scale = divided_scale(step, divisor);
    return build_requantize(g, sum, &scale, 1, to);
}

static Node *convert_mean(Step *step)
{
    Graph *g = step->g;
    if (step_is_quantized(step, 0))
        return keep_or_drop_axes(step,
                                 quantized_sum(step, size_maximum(g->cx, reduced_count(step), 1)));
    Node *x = step_input(step, 0);
    Node *wide = dtype_is_float(x->type.dtype) ? x : build_cast(g, x, DTYPE_INT64);
    Node *mean = build_mean(g, wide, reduced_axes(step));
    return keep_or_drop_axes(step, build_cast(g, mean, x->type.dtype));
}

/* The input less its zero point, with the reduced axes as one, in front of all its axes. */
static Node *factors_in_order(const Step *step, Type *result)
{
    Node *x = step_centred_input(step, 0);
    *result = x->type;
    for (int axis = 0, moved = 0; axis < result->rank; axis++)
        if (reduced_axes(step) >> axis & 1) {
            x = build_move_axis(step->g, x, axis, moved++);
            result->dims[axis] = 1;
        }
    Size results = type_elements(step->g->cx, *result);
    return build_reshape(step->g, x, TYPE(DTYPE_INT32, reduced_count(step), results));
}

/* The reference rescales after each factor, by an equal share of the whole change of scale. */
static Node *quantized_product(const Step *step)
{
    Graph *g = step->g;
    Size count = reduced_count(step);
    if (size_varies(count) || !count)
        step_refuse_option(step, "a quantised product of no factors, or of a number that varies");
    double share = pow(step_output_affine(step).scale, 1 / (double)count);
    FixedScale scale = step_fixed_scale(step, step_input_affine(step, 0).scale / share);
    Type type;
    Node *factors = factors_in_order(step, &type);
    Node *first = build_take(g, factors, build_integer(g, DTYPE_INT32, 0), 0);

    Loop *loop = loop_begin(g, count - 1);
    Node *product = loop_carry(loop, first);
    Node *factor = build_take(g, factors, build_with(g, SCALAR_ADD, loop_counter(loop), 1), 0);
    Node *next = build_cast(g, product, DTYPE_INT64);
    next = build_multiply(g, next, build_cast(g, factor, DTYPE_INT64));
    loop_update(loop, product,
                build_requantize_wide(g, next, &scale, 1, narrowing_to(DTYPE_INT32, 0)));
    loop_end(loop);
    Node *last = build_cast(g, loop_final(loop, product), DTYPE_INT64);
    last = build_requantize_wide(g, last, &scale, 1, step_narrowing(step, FUSED_NONE));
    return build_reshape(g, last, type);
}

static Node *convert_reduce(Step *step)
{
    ScalarOp combine = step->builtin->variant;
    if (combine == SCALAR_ADD && step_is_quantized(step, 0))
        return keep_or_drop_axes(step, quantized_sum(step, 1));
    if (combine == SCALAR_MULTIPLY && step_is_quantized(step, 0))
        return keep_or_drop_axes(step, quantized_product(step));
    Node *x = step_input(step, 0);
    return keep_or_drop_axes(step, build_reduce(step->g, x, combine, reduced_axes(step)));
}

static Node *convert_cumulative_sum(Step *step)
{
    enum { EXCLUSIVE, REVERSE };
    Graph *g = step->g;
    bool quantized = step_is_quantized(step, 0);
    Node *x = quantized ? step_centred_input(step, 0) : step_input(step, 0);
    int axis = (int)step_integer(step, 1, "the axis");
    x = build_cumulative(g, x, SCALAR_ADD, axis, step_option_byte(step, EXCLUSIVE),
                         step_option_byte(step, REVERSE));
    if (!quantized)
        return x;
    FixedScale scale = divided_scale(step, 1);
    return build_requantize(g, x, &scale, 1, step_narrowing(step, FUSED_NONE));
}

static Node *convert_arg_reduce(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    int axis = checked_axis(g, step_integer(step, 1, "the axis"), x->type.rank);
    Node *best = build_arg_reduce(g, x, axis, step->builtin->variant == SCALAR_MAXIMUM, false);
    return build_cast(g, build_squeeze(g, best, 1U << axis), step_output_dtype(step));
}

static Node *convert_top_k(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    Size most = x->type.dims[checked_axis(g, -1, x->type.rank)];
    Node *wanted = build_reshape(g, step_input(step, 1), type_scalar(DTYPE_INT32));
    Size k = import_count(step_import(step), wanted, 0, most, "k");
    Node *best = build_top_k(g, x, -1, k, true);
    DType dtype = model_tensor_dtype(g->cx, step_output_tensor(step, 1));
    step_set_output(step, 1, build_cast(g, best, dtype));
    return build_gather(g, x, indices_along_axis(g, x->type, best, -1));
}

enum {
    OPTIONS_POOL = OPTIONS(5, 6),
    OPTIONS_REDUCER = OPTIONS(27, 1),
    OPTIONS_ARG_MAX = OPTIONS(40, 1),
    OPTIONS_ARG_MIN = OPTIONS(57, 1),
    OPTIONS_CUMSUM = OPTIONS(102, 2),
};

const Builtin tflite_reductions[] = {
    {"AVERAGE_POOL_2D", convert_pool, POOL_AVERAGE, OPTIONS_POOL, .any_size = true},
    {"MAX_POOL_2D", convert_pool, POOL_MAXIMUM, OPTIONS_POOL, .any_size = true},
    {"L2_POOL_2D", convert_l2_pool, 0, OPTIONS_POOL, .any_size = true, .notes = "not quantised"},
    {"MEAN", convert_mean, 0, OPTIONS_REDUCER, .any_size = true},
    {"SUM", convert_reduce, SCALAR_ADD, OPTIONS_REDUCER, .any_size = true},
    {"REDUCE_PROD", convert_reduce, SCALAR_MULTIPLY, OPTIONS_REDUCER, .any_size = true,
     .notes = "if quantised, over axes of a fixed size"},
    {"REDUCE_MAX", convert_reduce, SCALAR_MAXIMUM, OPTIONS_REDUCER, .any_size = true},
    {"REDUCE_MIN", convert_reduce, SCALAR_MINIMUM, OPTIONS_REDUCER, .any_size = true},
    {"REDUCE_ANY", convert_reduce, SCALAR_OR, OPTIONS_REDUCER, .any_size = true},
    {"REDUCE_ALL", convert_reduce, SCALAR_AND, OPTIONS_REDUCER, .any_size = true},
    {"CUMSUM", convert_cumulative_sum, 0, OPTIONS_CUMSUM, .any_size = true},
    {"ARG_MAX", convert_arg_reduce, SCALAR_MAXIMUM, OPTIONS_ARG_MAX, .any_size = true},
    {"ARG_MIN", convert_arg_reduce, SCALAR_MINIMUM, OPTIONS_ARG_MIN, .any_size = true},
    {"TOPK_V2", convert_top_k, 0, NO_OPTIONS, .any_size = true},
    {0},
};
