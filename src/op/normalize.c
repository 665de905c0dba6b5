#include "op/normalize.h"

#include <math.h>

#include "base/fixed_point.h"
#include "graph/replaceable.h"
#include "op/gather.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/view.h"

static AxisSet last_axis(const Node *x)
{
    return 1U << (x->type.rank - 1);
}

static Type float_rows_infer(Context *cx, const Node *node)
{
    Type type = node->in[0]->type;
    if (!dtype_is_float(type.dtype))
        fail_at(cx, node->origin, "'%s' is not defined for %s", node->op->name,
                type_text(cx, type));
    return type;
}

static Node *below_maximum(Graph *g, Node *x, AxisSet axes)
{
    return build_subtract(g, x, build_reduce(g, x, SCALAR_MAXIMUM, axes));
}

static Node *softmax_over(Graph *g, Node *x, AxisSet axes)
{
    Node *weights = build_unary(g, SCALAR_EXP, below_maximum(g, x, axes));
    return build_divide(g, weights, build_reduce(g, weights, SCALAR_ADD, axes));
}

static Node *softmax_decompose(Graph *g, const Node *node, Node *const *in)
{
    return softmax_over(g, in[0], last_axis(node));
}

const Operator op_softmax = {
    .name = "softmax",
    .kind = KIND_COMPOSITE,
    .infer = float_rows_infer,
    .decompose = softmax_decompose,
    .access = access_repeated,
    .gradient = softmax_gradient,
};

Node *build_softmax(Graph *g, Node *x, int axis)
{
    Node *rows = build_move_axis(g, build_widened(g, x), axis, -1);
    rows = graph_add(g, (Node){.op = &op_softmax, .input_count = 1, .in = &rows});
    return build_cast(g, build_move_axis(g, rows, -1, axis), x->type.dtype);
}

/* The sum of exponentials is kept less its greatest term, 1, beside which the others would vanish.
 */
Node *build_log_softmax(Graph *g, Node *x, int axis)
{
    AxisSet axes = 1U << checked_axis(g, axis, x->type.rank);
    Node *shifted = below_maximum(g, build_widened(g, x), axes);
    Node *is_peak = build_with(g, SCALAR_EQUAL, shifted, 0);
    Node *peaks = build_reduce(g, build_cast(g, is_peak, shifted->type.dtype), SCALAR_ADD, axes);
    /* At a peak, `shifted` is exp(shifted) - 1, and has its gradient too. */
    Node *terms = build_select(g, is_peak, shifted, build_unary(g, SCALAR_EXP, shifted));
    Node *rest = build_reduce(g, terms, SCALAR_ADD, axes);
    rest = build_add(g, rest, build_with(g, SCALAR_SUBTRACT, peaks, 1));
    Node *result = build_subtract(g, shifted, build_unary(g, SCALAR_LOG1P, rest));
    return build_cast(g, result, x->type.dtype);
}

/* Fixed-point softmax */

enum { SUM_INTEGER_BITS = 12 };

static Type fixed_softmax_infer(Context *cx, const Node *node)
{
    Type type = node->in[0]->type;
    if (type.rank == 0 || dtype_size(type.dtype) != 1 || node->type.dtype == DTYPE_BOOL ||
        node->type.dtype > DTYPE_UINT16)
        fail_at(cx, node->origin, "there is no fixed-point softmax from %s to %s",
                type_text(cx, type), dtype_name(node->type.dtype));
    return type_with_dtype(type, node->type.dtype);
}

/* x * 2^bits, saturating. */
static Node *shift_saturating(Graph *g, Node *x, int bits)
{
    Node *wide = build_with(g, SCALAR_MULTIPLY, build_cast(g, x, DTYPE_INT64), 1 << bits);
    return build_cast(g, build_clamp(g, wide, INT32_MIN, INT32_MAX), DTYPE_INT32);
}

/* 1 / (2 * half), for half in [1/2, 1), by three steps of Newton's method. */
static Node *fixed_reciprocal(Graph *g, Node *half)
{
    Node *estimate = build_with(g, SCALAR_MULTIPLY_HIGH, half, -1010580540);
    estimate = build_with(g, SCALAR_ADD, estimate, 1515870810);
    for (int step = 0; step < 3; step++) {
        Node *product = build_binary(g, SCALAR_MULTIPLY_HIGH, half, estimate);
        Node *error = build_subtract(g, build_like(g, product, 1 << 29), product);
        Node *correction = build_binary(g, SCALAR_MULTIPLY_HIGH, estimate, error);
        estimate = build_add(g, estimate, shift_saturating(g, correction, 2));
    }
    return shift_saturating(g, estimate, 1);
}

static Node *fixed_softmax_decompose(Graph *g, const Node *node, Node *const *in)
{
    Node *top = build_cast(g, build_reduce(g, in[0], SCALAR_MAXIMUM, last_axis(node)), DTYPE_INT32);
    Node *distance = build_subtract(g, top, build_cast(g, in[0], DTYPE_INT32));
    Node *weights = build_gather(g, in[1], &distance);
    Node *terms = build_with(g, SCALAR_SHIFT_ROUND, weights, SUM_INTEGER_BITS);
    Node *total = build_reduce(g, terms, SCALAR_ADD, last_axis(node));

    Node *headroom = build_unary(g, SCALAR_LEADING_ZEROS, total);
    Node *normalized =
        build_cast(g, build_binary(g, SCALAR_SHIFT_LEFT, total, headroom), DTYPE_UINT32);
    Node *half = build_cast(g, build_with(g, SCALAR_SHIFT_RIGHT, normalized, 1), DTYPE_INT32);
    Node *share = build_binary(g, SCALAR_MULTIPLY_HIGH, fixed_reciprocal(g, half), weights);

    DType dtype = node->type.dtype;
    double kept_bits = SUM_INTEGER_BITS + 31 - 8 * (double)dtype_size(dtype);
    Node *shift = build_subtract(g, build_like(g, headroom, kept_bits), headroom);
    Range range = dtype_range(dtype);
    Node *steps = build_binary(g, SCALAR_SHIFT_ROUND, share, shift);
    steps = build_with(g, SCALAR_ADD, steps, (double)range.low);
    return build_cast(g, build_clamp(g, steps, (double)range.low, (double)range.high), dtype);
}

const Operator op_fixed_softmax = {
    .name = "fixed_softmax",
    .kind = KIND_COMPOSITE,
    .infer = fixed_softmax_infer,
    .decompose = fixed_softmax_decompose,
    .access = access_repeated,
    .gradient = fixed_softmax_gradient,
};

Node *build_fixed_softmax(Graph *g, Node *x, double scale, DType dtype)
{
    /* Distances are rescaled to 5 integer bits; those that would overflow count for nothing. */
    double real = fmin(scale * 0x1p26, 0x1p31 - 1);
    if (!(real > 1))
        graph_fail(g, "the softmax's beta times its input scale, %g, is too small", scale);
    FixedScale to_fixed = fixed_scale(real);
    double radius = floor(ldexp(31, 26 - to_fixed.shift));
    int32_t table[256];
    for (int distance = 0; distance < COUNT(table); distance++)
        table[distance] = distance > radius ? 0 : fixed_exp(fixed_rescale(-distance, to_fixed));
    Node *in[] = {x, build_replaceable(g, build_array(g, TYPE(DTYPE_INT32, COUNT(table)), table))};
    return graph_add(
        g, (Node){.op = &op_fixed_softmax, .type = {.dtype = dtype}, .input_count = 2, .in = in});
}

double fixed_softmax_scale(const Node *node)
{
    const Tensor *table = constant_of(node->in[1]);
    int distance = 1;
    while (distance < UINT8_MAX && tensor_real(table, distance + 1) > 0x1p24)
        distance++;
    return log(tensor_real(table, 0) / fmax(tensor_real(table, distance), 1)) / distance;
}

/* Normalisation */

double normalize_epsilon(const Node *node)
{
    return *(const double *)node->attributes;
}

static Node *normalize_decompose(Graph *g, const Node *node, Node *const *in)
{
    Node *centred = build_subtract(g, in[0], build_mean(g, in[0], last_axis(node)));
    Node *variance = build_mean(g, build_multiply(g, centred, centred), last_axis(node));
    variance = build_with(g, SCALAR_ADD, variance, normalize_epsilon(node));
    return build_divide(g, centred, build_unary(g, SCALAR_SQRT, variance));
}

static void normalize_describe(Text *text, const Node *node)
{
    text_print(text, "epsilon=%g", normalize_epsilon(node));
}

const Operator op_normalize = {
    .name = "normalize",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(double),
    .infer = float_rows_infer,
    .decompose = normalize_decompose,
    .access = access_repeated,
    .gradient = normalize_gradient,
    .describe = normalize_describe,
};

Node *build_normalize(Graph *g, Node *x, int first_axis, double epsilon)
{
    Type shape = x->type;
    first_axis = checked_axis(g, first_axis, shape.rank);
    shape.dims[first_axis] = type_extent(g->cx, shape, first_axis, shape.rank);
    shape.rank = first_axis + 1;
    Node *rows = build_reshape(g, build_widened(g, x), shape);
    rows = graph_add(
        g, (Node){.op = &op_normalize, .input_count = 1, .in = &rows, .attributes = &epsilon});
    return build_cast(g, build_reshape(g, rows, x->type), x->type.dtype);
}

static Node *rms_normalize_decompose(Graph *g, const Node *node, Node *const *in)
{
    Node *square = build_mean(g, build_multiply(g, in[0], in[0]), last_axis(node));
    square = build_with(g, SCALAR_ADD, square, normalize_epsilon(node));
    return build_divide(g, in[0], build_unary(g, SCALAR_SQRT, square));
}

const Operator op_rms_normalize = {
    .name = "rms_normalize",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(double),
    .infer = float_rows_infer,
    .decompose = rms_normalize_decompose,
    .access = access_repeated,
    .describe = normalize_describe,
};

Node *build_rms_normalize(Graph *g, Node *x, double epsilon)
{
    return graph_add(
        g, (Node){.op = &op_rms_normalize, .input_count = 1, .in = &x, .attributes = &epsilon});
}
