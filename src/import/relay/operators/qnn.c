#include "import/relay/operators/qnn.h"

#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "graph/replaceable.h"
#include "loop/range.h"
#include "op/quantize.h"

Node *qnn_spread(const RelayCall *call, int position, DType dtype, Type x, int axis)
{
    Node *values = operand(call, position);
    int64_t count = type_count(values->type);
    if (values->type.dtype == dtype && count == 1)
        return build_reshape(call->g, values, type_scalar(dtype));
    if (axis < 0)
        operand_refuse(call, position, format(call->cx, "one %s", dtype_name(dtype)));
    if (values->type.dtype != dtype || count != x.dims[axis])
        operand_refuse(call, position,
                       format(call->cx, "one %s, or %" PRId64, dtype_name(dtype), x.dims[axis]));
    return build_along_axis(call->g, values, x.rank, axis);
}

/* A view or a clip keeps the meaning of values. */
static const Node *meaning_source(const Node *node)
{
    while (node->op->view || ((map_is(node, SCALAR_MINIMUM) || map_is(node, SCALAR_MAXIMUM)) &&
                              constant_of(node->in[1])))
        node = node->in[0];
    return node;
}

void qnn_note(const RelayCall *call, const Node *x, const Node *scale, const Node *zero)
{
    Value step, offset;
    if (!constant_is_uniform(scale, &step) || !constant_is_uniform(zero, &offset) ||
        scale->type.dtype != DTYPE_FLOAT32 || !isfinite(step.real) || step.real <= 0)
        return;
    Quantization quantization = {step.real, offset.integer};
    table_put(call->cx, &call->evaluator->quantizations, &meaning_source(x)->id, sizeof x->id,
              duplicate(call->cx, &quantization, sizeof quantization));
}

Quantization relay_quantization(const Evaluator *evaluator, const Node *node)
{
    const Quantization *noted =
        table_get(&evaluator->quantizations, &meaning_source(node)->id, sizeof node->id);
    return noted ? *noted : (Quantization){0};
}

Meaning qnn_meaning_at(const RelayCall *call, int position, Type x, const char *axis_name)
{
    bool varies = type_count(operand(call, position)->type) != 1 ||
                  type_count(operand(call, position + 1)->type) != 1;
    int axis = varies && axis_name ? attr_axis(call, axis_name, -1, x.rank) : -1;
    Meaning meaning = {
        .scale = checked_scale(call->g, qnn_spread(call, position, DTYPE_FLOAT32, x, axis))};
    meaning.scale = build_replaceable(call->g, meaning.scale);
    meaning.zero = build_replaceable(call->g, qnn_spread(call, position + 1, DTYPE_INT32, x, axis));
    return meaning;
}

Node *qnn_noted(const RelayCall *call, Node *x, Meaning meaning)
{
    qnn_note(call, x, meaning.scale, meaning.zero);
    return x;
}

Node *qnn_shifted(Graph *g, ScalarOp op, Node *x, Node *zero)
{
    return constant_always_equals(g->cx, zero, 0)
               ? x
               : build_binary(g, op, x, build_cast(g, zero, x->type.dtype));
}

Node *qnn_centred(Graph *g, Node *x, Meaning meaning)
{
    return qnn_shifted(g, SCALAR_SUBTRACT, build_cast(g, x, DTYPE_INT32), meaning.zero);
}

static Node *narrowed(Graph *g, const Node *requantize, Narrowing to)
{
    if (requantize->origin != g->origin)
        graph_absorb(g, requantize);
    return build_requantize_once(g, requantize->in[0], requantize->in[1], requantize->in[2], to);
}

Node *qnn_clamp(Graph *g, Node *x, double low, double high)
{
    if (x->op != &op_requantize_once)
        return build_clamp(g, x, low, high);
    Narrowing to = *narrowing_of(x);
    if (!(low <= (double)to.high && high >= (double)to.low))
        return build_clamp(g, x, low, high);
    to.low = (int64_t)fmax(low, (double)to.low);
    to.high = (int64_t)fmin(high, (double)to.high);
    return narrowed(g, x, to);
}

Node *qnn_cast(Graph *g, Node *x, DType dtype)
{
    if (x->op != &op_requantize_once || !dtype_is_8_bit(dtype))
        return build_cast(g, x, dtype);
    Narrowing to = *narrowing_of(x);
    if (!range_within((Range){smaller(to.low, to.zero), larger(to.high, to.zero)},
                      dtype_range(dtype)))
        return build_cast(g, x, dtype);
    to.dtype = dtype;
    return narrowed(g, x, to);
}

Node *qnn_saturated(Graph *g, Node *x, DType dtype)
{
    Range range = dtype_range(dtype);
    return qnn_cast(g, qnn_clamp(g, x, (double)range.low, (double)range.high), dtype);
}

/* One less than a negative product rounds a tie down, and nothing else differently. */
static Node *times_fixed_away(Graph *g, Node *x, Node *multipliers, Node *shifts)
{
    x = build_cast(g, x, DTYPE_INT64);
    x = build_multiply(g, x, build_cast(g, multipliers, DTYPE_INT64));
    x = build_subtract(g, x, build_cast(g, build_with(g, SCALAR_LESS, x, 0), DTYPE_INT64));
    Node *bits = build_cast(g, build_subtract(g, build_like(g, shifts, 30), shifts), DTYPE_INT64);
    Node *halves = build_binary(g, SCALAR_SHIFT_RIGHT, x, bits);
    x = build_with(g, SCALAR_SHIFT_RIGHT, build_with(g, SCALAR_ADD, halves, 1), 1);
    return build_cast(g, x, DTYPE_INT32);
}

/* x * ratios + zero as int32, with each ratio in 31 bits. `ratios` is a float64 constant. */
static Node *times_ratios(Graph *g, Node *x, const Node *ratios, Node *zero, bool ties_away)
{
    int64_t count = type_count(ratios->type);
    int32_t *numbers = NEW_ARRAY(g->cx, int32_t, 2 * count);
    for (int64_t i = 0; i < count; i++) {
        double ratio = tensor_real(constant_of(ratios), i);
        if (!(fabs(ratio) < 0x1p29))
            graph_fail(g, "cannot requantise by a factor of %g", ratio);
        FixedScale scale = fixed_scale(fabs(ratio));
        numbers[i] = ratio < 0 ? -scale.multiplier : scale.multiplier;
        numbers[count + i] = scale.multiplier ? scale.shift : -1;
    }
    Type type = type_with_dtype(ratios->type, DTYPE_INT32);
    Node *multipliers = build_replaceable(g, build_constant(g, tensor_view(type, numbers)));
    Node *shifts = build_replaceable(g, build_constant(g, tensor_view(type, numbers + count)));
    if (ties_away)
        return qnn_shifted(g, SCALAR_ADD, times_fixed_away(g, x, multipliers, shifts), zero);
    Value known = {.integer = 0};
    bool is_known = constant_is_uniform(zero, &known);
    x = build_requantize_once(g, x, multipliers, shifts, narrowing_to(DTYPE_INT32, known.integer));
    return is_known ? x : build_add(g, x, zero);
}

Node *qnn_times_real(Graph *g, Node *x, double ratio)
{
    Node *zero = build_integer(g, DTYPE_INT32, 0);
    return times_ratios(g, x, build_real(g, DTYPE_FLOAT64, ratio), zero, false);
}

static Node *requantized_in_floats(Graph *g, Node *x, Meaning from, Meaning to, Node *ratios,
                                   Rounding rounding)
{
    x = qnn_shifted(g, SCALAR_SUBTRACT, build_cast(g, x, rounding.arithmetic), from.zero);
    x = build_multiply(g, x, build_cast(g, ratios, rounding.arithmetic));
    x = qnn_shifted(g, SCALAR_ADD, x, to.zero);
    if (rounding.ties_away)
        return build_cast(g, build_unary(g, SCALAR_ROUND_AWAY, x), DTYPE_INT32);
    x = build_unary(g, SCALAR_FLOOR, build_with(g, SCALAR_ADD, x, 0.5));
    return build_cast(g, x, DTYPE_INT32);
}

Node *qnn_requantized(const RelayCall *call, Node *x, Meaning from, Meaning to, Rounding rounding)
{
    Graph *g = call->g;
    Node *ratios = build_cast(g, checked_scale(g, from.scale), DTYPE_FLOAT64);
    ratios =
        build_divide(g, ratios, build_cast(g, checked_result_scale(g, to.scale), DTYPE_FLOAT64));
    if (dtype_is_float(rounding.arithmetic))
        return requantized_in_floats(g, x, from, to, ratios, rounding);
    if (!constant_of(ratios))
        graph_fail(g, "the scales must be constants\n"
                      "  help: if they are parameters, give them with --params or --const");
    if (constant_always_equals(g->cx, ratios, 1) && from.zero == to.zero)
        return build_cast(g, x, DTYPE_INT32);
    x = qnn_centred(g, x, from);
    if (constant_always_equals(g->cx, ratios, 1))
        return qnn_shifted(g, SCALAR_ADD, x, to.zero);
    return times_ratios(g, x, ratios, to.zero, rounding.ties_away);
}

bool qnn_holds(DType dtype, const Node *zero)
{
    const Tensor *values = constant_of(zero);
    return values && type_count(zero->type) && zero->type.dtype == DTYPE_INT32 &&
           range_within(tensor_range(values), dtype_range(dtype));
}
