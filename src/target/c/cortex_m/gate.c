/* The sigmoid and tanh of an integer LSTM. */
#include "shapes/cortex_m/gate.h"
#include "base/fixed_point.h"
#include "base/integer.h"
#include "graph/leaf.h"
#include "op/fixed_gate.h"
#include "op/map.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"

enum { CALL_COST = 40 };

static bool accepts(const PlanOptions *options, const Node *node)
{
    return core_for(options) != CORE_PORTABLE && node->op == &op_fixed_gate && node->type.rank &&
           type_count(node->type);
}

/* The kernel saturates its input by itself. */
static const Node *unsaturated(const Node *node)
{
    if (!map_is(node, SCALAR_MINIMUM) || !constant_equals(node->in[1], INT16_MAX))
        return node;
    const Node *raised = node->in[0];
    bool is_bound = map_is(raised, SCALAR_MAXIMUM) && constant_equals(raised->in[1], INT16_MIN);
    return is_bound && type_same_shape(raised->in[0]->type, node->type) ? raised->in[0] : node;
}

static void match_input(Match *match)
{
    match_read(match, unsaturated(match->anchor->in[0]));
}

static int32_t times(int32_t a, int32_t b)
{
    return (a * b + (1 << 14)) >> 15;
}

/* As decay_of_fraction in runtime/cortex_m/gate.h. */
static int16_t table_entry(int32_t fraction)
{
    enum { EXP_OF_EIGHTH = 28918, THIRD = 10923 };
    int32_t x = fraction - GATE_QUARTER / 2, square = times(x, x);
    int32_t series = fixed_shift_round(times(square, square), 2) + times(square, x);
    series = x + fixed_shift_round(times(series, THIRD) + square, 1);
    return (int16_t)smaller(times(series, EXP_OF_EIGHTH) + EXP_OF_EIGHTH, INT16_MAX);
}

/* With fewer integer bits, the table would be several times as large. Helium needs none. */
static void pass_table(LayerBuilder *layer, const Match *match)
{
    const FixedGate *gate = fixed_gate_of(match->anchor);
    bool has_table = core_of(match) == CORE_DSP && !gate->may_change &&
                     1 << gate->integer_bits >= GATE_TABLE_STEP;
    int32_t count = has_table ? GATE_QUARTER / GATE_TABLE_STEP : 0;
    int16_t *table = layer_constant(layer, "table", USE_SCALE, DTYPE_INT16, count);
    if (!table)
        return;
    layer_keep_in_code(layer);
    for (int32_t i = 0; i < count; i++)
        table[i] = table_entry(i * GATE_TABLE_STEP);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Node *node = match->anchor;
    const FixedGate *gate = fixed_gate_of(node);
    const FixedGateShape *shape = LAYER_CALL(layer, "cortex_m/gate.h", "gate_rows", FixedGateShape);
    int64_t rows = type_span(node->type, 0, node->type.rank - 1);
    SHAPE_SET(layer, shape, width, type_dim(node->type, -1));
    SHAPE_SET_REPLACEABLE(layer, shape, integer_bits, gate->integer_bits);
    SHAPE_SET(layer, shape, is_tanh, gate->is_tanh);
    layer_rows(layer, rows, rows);
    layer_overwritable_operand(layer, "input", unsaturated(node->in[0]));
    pass_table(layer, match);
    layer_result(layer);
    layer_cost(layer, type_count(node->type) * (core_of(match) == CORE_HELIUM ? 14 : 50),
               CALL_COST);
}

const Kernel cortex_gate_i16 = {
    .name = "gate_i16",
    .accepts = accepts,
    .match = match_input,
    .build = build,
};
