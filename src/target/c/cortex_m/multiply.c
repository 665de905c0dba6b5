/* The requantised product of two int8 tensors, of which one may be broadcast or constant. The
 * anchor is the requantisation, and the kernel reads the bytes from which its input is made. */
#include "shapes/cortex_m/multiply.h"
#include "graph/leaf.h"
#include "op/gather.h"
#include "op/map.h"
#include "target/c/cortex_m/centred.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"

enum { MOST_AXES = 4, LEAST_RUN = 4, RUN_COST = 35, CALL_COST = 40 };

/* bytes - zero, in the shape `type`. `bytes` may be an int32 constant, to be narrowed. */
typedef struct {
    const Node *bytes;
    int64_t zero;
    Type type;
} Factor;

/* `a` has the result's shape, and is no constant. */
typedef struct {
    Factor a, b;
    int row_axes, run_axis; /* the first axis of a row, and that of a run */
} Factors;

static bool factor_of(const Node *node, Factor *factor)
{
    *factor = (Factor){node, 0, node->type};
    if (constant_of(node)) {
        Range range = tensor_range(constant_of(node));
        factor->zero = INT8_MIN - range.low;
        return range.low >= -UINT8_MAX && range.high <= UINT8_MAX &&
               range.high - range.low <= UINT8_MAX;
    }
    factor->bytes = bytes_under(node, &factor->zero);
    return factor->bytes != NULL;
}

static bool is_whole(const Factor *factor, Type result)
{
    return type_count(factor->type) == type_count(result) && !constant_of(factor->bytes);
}

/* Generated loops look a value up as they multiply, and so need no room for a tensor of them. */
static bool is_lookup(const Factor *factor)
{
    return under_reshapes(factor->bytes)->op == &op_gather;
}

/* Whether `b` has all of these axes, or repeats along all of them. */
static bool is_one_run(Type b, Type result, int first)
{
    int64_t span = type_span(b, first, b.rank);
    return span == 1 || span == type_span(result, first, result.rank);
}

static bool factors_of(const Node *node, Factors *factors)
{
    Type result = node->type;
    if (node->op != &op_requantize || requantize_is_float(node) || result.dtype != DTYPE_INT8 ||
        !map_is(node->in[0], SCALAR_MULTIPLY) || !type_same_shape(node->in[0]->type, result) ||
        result.rank < 1 || result.rank > MOST_AXES || !type_count(result) || !has_one_scale(node))
        return false;
    Factor both[2];
    for (int i = 0; i < 2; i++)
        if (!factor_of(node->in[0]->in[i], &both[i]) || is_lookup(&both[i]))
            return false;
    int a = !is_whole(&both[0], result), row_axes = (int)smaller(result.rank - 1, 2);
    bool is_one = is_one_run(both[!a].type, result, row_axes);
    *factors = (Factors){both[a], both[!a], row_axes, is_one ? row_axes : result.rank - 1};
    return is_whole(&both[a], result) &&
           type_span(result, factors->run_axis, result.rank) >= LEAST_RUN;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    Factors factors;
    if (core_for(options) == CORE_PORTABLE || !factors_of(node, &factors))
        return false;
    FixedScale scale = channel_scale(node, 0);
    return scale.multiplier >= 0 && scale.shift >= -31 && scale.shift <= 31;
}

static void match_factors(Match *match)
{
    Factors *factors = NEW(match->cx, Factors);
    match->details = factors;
    factors_of(match->anchor, factors);
    match_read(match, factors->a.bytes);
    if (!constant_of(factors->b.bytes))
        match_read(match, factors->b.bytes);
}

static int64_t stride_along(Type type, int axis)
{
    return axis < 0 || type.dims[axis] == 1 ? 0 : type_span(type, axis + 1, type.rank);
}

static void pass_row_by_row(LayerBuilder *layer, const char *name, const Factor *factor,
                            ShapeField held)
{
    layer_ring_operand(layer, name, factor->bytes, (RowWindow){1, 1, 1, 0, 1}, held);
    layer_overwritable(layer);
}

static void pass_second(LayerBuilder *layer, const MultiplyShape *shape, const Factors *factors,
                        Type result)
{
    const Factor *b = &factors->b;
    SHAPE_SET_REPLACEABLE(layer, shape, b_zero, b->zero);
    SHAPE_SET(layer, shape, b_image, stride_along(b->type, factors->row_axes - 2));
    SHAPE_SET(layer, shape, b_row, stride_along(b->type, factors->row_axes - 1));
    SHAPE_SET(layer, shape, b_run, stride_along(b->type, factors->row_axes));
    SHAPE_SET(layer, shape, b_element, type_span(b->type, factors->run_axis, result.rank) > 1);
    const Tensor *constant = constant_of(b->bytes);
    if (is_whole(b, result)) {
        pass_row_by_row(layer, "b", b, SHAPE_INTEGER(shape, b_rows));
    } else if (constant) {
        int8_t *bytes = layer_constant(layer, "b", USE_WEIGHTS, DTYPE_INT8, type_count(b->type));
        for (int64_t i = 0; i < type_count(b->type); i++)
            bytes[i] = (int8_t)(tensor_integer(constant, i) + b->zero);
    } else {
        layer_operand(layer, "b", b->bytes);
    }
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Factors *factors = match->details;
    const Node *node = match->anchor;
    Type result = node->type;
    int64_t rows = type_span(result, 0, factors->row_axes);
    int64_t runs = type_span(result, factors->row_axes, factors->run_axis);
    const MultiplyShape *shape =
        LAYER_CALL(layer, "cortex_m/multiply.h", "multiply_rows", MultiplyShape);
    layer_rows(layer, rows, rows);
    SHAPE_SET(layer, shape, height, factors->row_axes ? result.dims[factors->row_axes - 1] : 1);
    SHAPE_SET(layer, shape, runs, runs);
    SHAPE_SET(layer, shape, width, type_span(result, factors->run_axis, result.rank));
    SHAPE_SET_REPLACEABLE(layer, shape, a_zero, factors->a.zero);
    pass_row_by_row(layer, "a", &factors->a, SHAPE_INTEGER(shape, a_rows));
    pass_second(layer, shape, factors, result);
    SHAPE_SET_REPLACEABLE(layer, shape, multiplier, channel_scale(node, 0).multiplier);
    SHAPE_SET_REPLACEABLE(layer, shape, shift, channel_scale(node, 0).shift);
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), ROUND_TWICE, narrowing_of(node), node);
    layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    int64_t each = core_of(match) == CORE_HELIUM ? 3 : 12;
    layer_cost(layer, type_count(result) * each + rows * runs * RUN_COST, CALL_COST);
}

const Kernel cortex_multiply_i8 = {
    .name = "multiply_i8",
    .accepts = accepts,
    .match = match_factors,
    .build = build,
};
