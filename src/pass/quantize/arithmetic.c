/* The int8 forms of the units that have no weights. */
#include <math.h>

#include "graph/replaceable.h"
#include "op/normalize.h"
#include "op/pool.h"
#include "op/reduce.h"
#include "pass/quantize/quantizer.h"

enum { BYTE_VALUES = 256, ADD_HEADROOM = 20 };

void unit_absorb(Graph *g, const Unit *unit)
{
    for (const Node *node = unit->last; node != unit->first; node = node->in[0])
        graph_absorb(g, node);
}

Narrowing unit_narrowing(const Unit *unit)
{
    Quantization to = unit->quantization;
    return (Narrowing){DTYPE_INT8, to.zero_point, quantization_store(to, unit->clamp.low),
                       quantization_store(to, unit->clamp.high)};
}

/* A multiplier above 1 starts with a shift that could overflow. Sums that large saturate anyway. */
static Node *held_for_shifts(Graph *g, Node *sums, const FixedScale *scales, const double *reaches,
                             int64_t count)
{
    int32_t *limits = NEW_ARRAY(g->cx, int32_t, count);
    bool overflows = false;
    for (int64_t i = 0; i < count; i++) {
        limits[i] = INT32_MAX >> (scales[i].shift > 0 ? scales[i].shift : 0);
        overflows |= reaches[i] > limits[i];
    }
    if (!overflows)
        return sums;
    Node *high =
        build_array(g, count > 1 ? TYPE(DTYPE_INT32, count) : type_scalar(DTYPE_INT32), limits);
    high = build_replaceable(g, high);
    sums = build_binary(g, SCALAR_MINIMUM, sums, high);
    return build_binary(g, SCALAR_MAXIMUM, sums, build_unary(g, SCALAR_NEGATE, high));
}

Node *unit_requantize(Graph *g, const Unit *unit, Node *sums, const double *scales,
                      const double *reaches, int64_t count)
{
    FixedScale *fixed = NEW_ARRAY(g->cx, FixedScale, count);
    for (int64_t i = 0; i < count; i++)
        fixed[i] = fixed_scale(fmin(scales[i] / unit->quantization.scale, BYTE_VALUES));
    sums = held_for_shifts(g, sums, fixed, reaches, count);
    return build_requantize(g, sums, fixed, count, unit_narrowing(unit));
}

static Node *centred(Graph *g, Stored x)
{
    Node *wide = build_cast(g, x.node, DTYPE_INT32);
    double zero = (double)x.quantization.zero_point;
    return zero != 0 || g->cx->replaces_weights
               ? build_with_replaceable(g, SCALAR_SUBTRACT, wide, zero)
               : wide;
}

static Node *build_sum(Graph *g, const Unit *unit, Stored x)
{
    const Node *node = unit->first;
    bool pools = node->op == &op_pool;
    int64_t terms = pools ? window_taps(&pool_of(node)->window)
                          : reduction_length(g->cx, x.node->type, reduction_of(node)->axes);
    Node *input = pools ? x.node : build_cast(g, x.node, DTYPE_INT32);
    Node *sums = graph_add_like(g, node, &input);
    sums =
        build_with_replaceable(g, SCALAR_ADD, sums, (double)(-x.quantization.zero_point * terms));
    double scale = x.quantization.scale * unit->factors[0];
    return unit_requantize(g, unit, sums, &scale, &(double){(double)terms * UINT8_MAX}, 1);
}

static Node *build_addition(Graph *g, const Unit *unit, const Stored *in)
{
    Quantization a = in[0].quantization, b = in[1].quantization;
    double common = 2 * fmax(a.scale, b.scale);
    RescaledAdd add = {
        .to = unit_narrowing(unit),
        .zeros = {a.zero_point, b.zero_point},
        .headroom = ADD_HEADROOM,
        .subtract = map_is(unit->first, SCALAR_SUBTRACT),
        .scales = {fixed_scale(a.scale / common), fixed_scale(b.scale / common)},
        .output_scale =
            fixed_scale(fmin(common / ldexp(unit->quantization.scale, ADD_HEADROOM), 0.5)),
    };
    return build_rescaled_add(g, in[0].node, in[1].node, add);
}

static Node *build_multiplication(Graph *g, const Unit *unit, const Stored *in)
{
    Node *a = centred(g, in[0]), *b = centred(g, in[1]);
    double scale = in[0].quantization.scale * in[1].quantization.scale;
    return unit_requantize(g, unit, build_multiply(g, a, b), &scale,
                           &(double){UINT8_MAX * UINT8_MAX}, 1);
}

/* The slopes, and the 1 for the other side, are held in 16 bits. */
static Node *build_sloped(const Quantizer *q, Graph *g, const Unit *unit, Stored x)
{
    const Node *slopes = unit->first->in[1]->in[1];
    Interval range = quantize_range_of(q, slopes);
    double one = fmax(floor(INT16_MAX / fmax(fmax(-range.low, range.high), 1)), 1);
    Node *steps = build_with(g, SCALAR_MULTIPLY, build_constant(g, *constant_of(slopes)), one);
    steps = build_cast(g, build_unary(g, SCALAR_ROUND_AWAY, steps), DTYPE_INT16);
    steps = build_cast(g, steps, DTYPE_INT32);
    Node *wide = centred(g, x), *negative = build_with(g, SCALAR_LESS, wide, 0);
    Node *factor =
        build_select(g, negative, steps, build_replaceable(g, build_like(g, steps, one)));
    double scale = x.quantization.scale / one;
    return unit_requantize(g, unit, build_multiply(g, wide, factor), &scale,
                           &(double){UINT8_MAX * INT16_MAX}, 1);
}

/* A function that only changes the scale needs no code. */
static Node *build_table(Graph *g, const Unit *unit, Stored x)
{
    int8_t table[BYTE_VALUES];
    bool changes = g->cx->replaces_weights && unit->kind != UNIT_SOFTMAX;
    for (int i = 0; i < BYTE_VALUES; i++) {
        double real = x.quantization.scale * (double)(INT8_MIN + i - x.quantization.zero_point);
        table[i] = quantization_store(
            unit->quantization, unit->kind == UNIT_FUNCTION ? unit_function_at(unit, real) : real);
        changes |= table[i] != INT8_MIN + i;
    }
    if (!changes)
        return x.node;
    return build_lookup(g, x.node, build_array(g, TYPE(DTYPE_INT8, BYTE_VALUES), table));
}

static Node *build_shares(Graph *g, const Unit *unit, Stored x)
{
    const double least_scale = 0x1p-25;
    Node *shares =
        build_fixed_softmax(g, x.node, fmax(x.quantization.scale, least_scale), DTYPE_INT8);
    return build_table(g, unit, (Stored){shares, SOFTMAX_RESULT});
}

Node *quantize_build_arithmetic(const Quantizer *q, Graph *g, const Unit *unit, const Stored *in)
{
    if (unit->kind == UNIT_PRODUCT || unit->kind == UNIT_AFFINE)
        return quantize_build_product(q, g, unit, in[0]);
    unit_absorb(g, unit);
    switch ((int)unit->kind) {
    case UNIT_SUM:
        return build_sum(g, unit, in[0]);
    case UNIT_ADD:
        return build_addition(g, unit, in);
    case UNIT_MULTIPLY:
        return build_multiplication(g, unit, in);
    case UNIT_SLOPE:
        return build_sloped(q, g, unit, in[0]);
    case UNIT_SOFTMAX:
        return build_shares(g, unit, in[0]);
    }
    return build_table(g, unit, in[0]);
}
