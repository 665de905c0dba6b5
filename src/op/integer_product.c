#include "op/integer_product.h"

#include "graph/replaceable.h"
#include "loop/range.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

static void require_eight_bits(Graph *g, Quantized x)
{
    DType dtype = x.values->type.dtype;
    if (!dtype_is_8_bit(dtype) || x.zero->type.dtype != dtype)
        graph_fail(g,
                   "an integer product takes 8-bit values with a zero point of their type, not "
                   "%s with %s",
                   type_text(g->cx, x.values->type), type_text(g->cx, x.zero->type));
}

/* A zero point of 0 for signed weights is part of their scheme. That of unsigned ones is in the
 * middle only by chance. */
static bool has_replaceable_zero(const Graph *g, Quantized weights)
{
    return g->cx->replaces_weights &&
           (weights.values->type.dtype == DTYPE_UINT8 || !constant_of(weights.values) ||
            !constant_equals(weights.zero, 0));
}

/* What to take off constant weights so that they are int8: their zero point, if that will do. */
static int64_t weight_shift(const Graph *g, Quantized weights)
{
    int64_t middle = weights.values->type.dtype == DTYPE_UINT8 ? 128 : 0;
    Value zero;
    if (has_replaceable_zero(g, weights) || !constant_is_uniform(weights.zero, &zero) ||
        zero.integer == middle)
        return middle;
    Range range = tensor_range(constant_of(weights.values));
    range = (Range){range.low - zero.integer, range.high - zero.integer};
    return range_within(range, dtype_range(DTYPE_INT8)) ? zero.integer : middle;
}

/* The same weights, as int8 if they are constant, with an int32 zero point. */
static Quantized signed_weights(Graph *g, Quantized weights)
{
    const Tensor *stored = constant_of(weights.values);
    int64_t count = type_count(weights.values->type);
    bool shifts = stored && count;
    int64_t shift = shifts ? weight_shift(g, weights) : 0;
    if (shifts && (shift || stored->type.dtype != DTYPE_INT8)) {
        const uint8_t *bytes = tensor_bytes(g->cx, stored);
        uint8_t *shifted = NEW_ARRAY(g->cx, uint8_t, count);
        for (int64_t i = 0; i < count; i++)
            shifted[i] = (uint8_t)(bytes[i] - shift);
        weights.values =
            build_constant(g, tensor_view(type_with_dtype(stored->type, DTYPE_INT8), shifted));
    }
    weights.zero =
        build_with(g, SCALAR_SUBTRACT, build_cast(g, weights.zero, DTYPE_INT32), (double)shift);
    return weights;
}

/* A correction afterwards would need the int32 sums in memory. Where all is known now, the zero
 * point, which broadcasts to the weights, is taken off them instead. */
static bool can_centre(Quantized x, Quantized weights)
{
    return constant_of(x.zero) && constant_of(weights.values) && constant_of(weights.zero);
}

Node *build_centred(Graph *g, Node *values, Node *zero)
{
    Node *wide =
        build_subtract(g, build_cast(g, values, DTYPE_INT16), build_cast(g, zero, DTYPE_INT16));
    return build_broadcast(g, wide, values->type);
}

Node *centred_bytes(Node *weights, int64_t *zero)
{
    Value shift = {.integer = 0};
    if (weights->type.dtype == DTYPE_INT16) {
        Node *wide = weights;
        if (map_is(weights, SCALAR_SUBTRACT) && constant_is_uniform(weights->in[1], &shift))
            wide = weights->in[0];
        if (!map_is(wide, SCALAR_CAST) || !type_same_shape(wide->type, weights->type))
            return NULL;
        weights = wide->in[0];
    }
    *zero = shift.integer;
    DType dtype = weights->type.dtype;
    bool fits = dtype_is_8_bit(dtype) && range_within((Range){*zero, *zero}, dtype_range(dtype));
    return fits ? weights : NULL;
}

static Node *ones(Graph *g, Type shape)
{
    return build_broadcast(g, build_integer(g, DTYPE_INT8, 1), shape);
}

/* sums - zero * totals */
static Node *corrected(Graph *g, Node *sums, Node *zero, Node *totals)
{
    Node *excess = build_multiply(g, build_cast(g, zero, DTYPE_INT32), totals);
    return build_broadcast(g, build_subtract(g, sums, excess), sums->type);
}

/* Ones that sum the other operand over `axis` of this one, which is its last or the one before. */
static Node *summing(Graph *g, Type operand, int axis)
{
    if (operand.rank == 1)
        return ones(g, operand);
    return ones(g, type_with_dim(TYPE(DTYPE_INT8, 1, 1), axis, type_dim(operand, axis)));
}

static Node *centred_matmul(Graph *g, Quantized x, Node *weights)
{
    Value zero;
    if (constant_is_uniform(x.zero, &zero))
        return build_matmul(g, x.values, weights, zero.integer);
    Node *sums = build_matmul(g, x.values, weights, 0);
    return corrected(g, sums, x.zero, build_matmul(g, summing(g, x.values->type, -1), weights, 0));
}

Node *build_integer_matmul(Graph *g, Quantized x, Quantized weights)
{
    require_eight_bits(g, x);
    require_eight_bits(g, weights);
    bool may_have_zero = has_replaceable_zero(g, weights);
    weights = signed_weights(g, weights);
    if (!may_have_zero && constant_equals(weights.zero, 0))
        return centred_matmul(g, x, weights.values);
    if (can_centre(x, weights))
        return centred_matmul(g, x, build_centred(g, weights.values, weights.zero));
    Node *sums = centred_matmul(g, x, weights.values);
    Node *totals = centred_matmul(g, x, summing(g, weights.values->type, -2));
    return corrected(g, sums, weights.zero, totals);
}

static Node *centred_convolution(Graph *g, Quantized image, Node *weights, Convolution convolution)
{
    Value zero;
    if (constant_is_uniform(image.zero, &zero)) {
        convolution.input_zero = zero.integer;
        return build_convolution(g, image.values, weights, convolution);
    }
    /* Padding that holds the zero point needs the same correction as everything else. */
    Padding padding = {0};
    for (int i = 0; i < convolution.window.rank; i++) {
        WindowAxis *axis = &convolution.window.axes[i];
        padding.before[1 + i] = axis->before;
        padding.after[1 + i] = axis->after;
        axis->before = axis->after = 0;
    }
    Node *padded = build_pad(g, image.values, padding, image.zero);
    Node *sums = build_convolution(g, padded, weights, convolution);
    Type rows =
        TYPE(DTYPE_INT8, weights->type.dims[0], type_span(weights->type, 1, weights->type.rank));
    Node *filters = build_reshape(g, weights, rows);
    Node *totals = build_matmul(g, filters, ones(g, type_without_axis(rows, 0)), 0);
    return corrected(g, sums, image.zero, totals);
}

Node *build_integer_convolution(Graph *g, Quantized image, Quantized weights,
                                Convolution convolution)
{
    require_eight_bits(g, image);
    require_eight_bits(g, weights);
    bool may_have_zero = has_replaceable_zero(g, weights);
    weights = signed_weights(g, weights);
    if (!may_have_zero && constant_equals(weights.zero, 0))
        return centred_convolution(g, image, weights.values, convolution);
    if (can_centre(image, weights)) {
        Node *zero = build_along_axis(g, weights.zero, weights.values->type.rank, 0);
        return centred_convolution(g, image, build_centred(g, weights.values, zero), convolution);
    }
    Node *sums = centred_convolution(g, image, weights.values, convolution);
    int64_t groups = convolution.groups;
    Node *each_group = ones(g, type_with_dim(weights.values->type, 0, groups));
    Node *totals = centred_convolution(g, image, each_group, convolution);
    if (groups > 1)
        totals = build_repeat_elements(g, totals, -1, type_dim(sums->type, -1) / groups);
    return corrected(g, sums, build_along_axis(g, weights.zero, 1, 0), totals);
}
