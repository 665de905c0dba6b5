#include "op/fixed_gate.h"

#include <inttypes.h>
#include <math.h>

#include "base/fixed_point.h"
#include "base/integer.h"
#include "op/map.h"

Node *build_saturate_16(Graph *g, Node *x)
{
    return build_clamp(g, x, INT16_MIN, INT16_MAX);
}

Node *build_multiply_high_16(Graph *g, Node *a, Node *b)
{
    Node *nudged = build_with(g, SCALAR_ADD, build_multiply(g, a, b), 1 << 14);
    return build_with(g, SCALAR_SHIFT_RIGHT, nudged, 15);
}

static Node *times_constant(Graph *g, Node *x, int32_t value)
{
    return build_multiply_high_16(g, x, build_like(g, x, value));
}

/* constant - x */
static Node *subtract_from(Graph *g, double constant, Node *x)
{
    return build_subtract(g, build_like(g, x, constant), x);
}

/* x * 2^shift, saturating. */
static Node *raised(Graph *g, Node *x, int shift)
{
    return build_saturate_16(g, build_with(g, SCALAR_SHIFT_LEFT, x, shift));
}

/* 2 / (1 + x), from Q0 to Q2, by Newton's method from the line 48/17 - 32/17 * divisor. */
static Node *twice_reciprocal(Graph *g, Node *x)
{
    Node *divisor = build_with(g, SCALAR_ADD, build_with(g, SCALAR_SHIFT_RIGHT, x, 1), 1 << 14);
    Node *guess = build_with(g, SCALAR_ADD, times_constant(g, divisor, -15420), 23130);
    for (int i = 0; i < 3; i++) {
        Node *error = subtract_from(g, 1 << 13, build_multiply_high_16(g, divisor, guess));
        guess = build_add(g, guess, raised(g, build_multiply_high_16(g, guess, error), 2));
    }
    return guess;
}

/* exp(x) for x in [-1/4, 0), in Q0, by a Taylor series around -1/8. */
static Node *exp_of_quarter(Graph *g, Node *x)
{
    enum { EXP_OF_EIGHTH = 28918, THIRD = 10923 };
    x = build_with(g, SCALAR_ADD, x, 1 << 12);
    Node *square = build_multiply_high_16(g, x, x), *cube = build_multiply_high_16(g, square, x);
    Node *series = build_with(g, SCALAR_SHIFT_ROUND, build_multiply_high_16(g, square, square), 2);
    series = build_add(g, times_constant(g, build_add(g, series, cube), THIRD), square);
    series = build_add(g, x, build_with(g, SCALAR_SHIFT_ROUND, series, 1));
    series = times_constant(g, series, EXP_OF_EIGHTH);
    return build_saturate_16(g, build_with(g, SCALAR_ADD, series, EXP_OF_EIGHTH));
}

/* exp(-|x|), for x other than 0. If another training may give it other integer bits, it has the
 * steps that any of those needs, and masks that leave some of them idle. */
static Node *decay(Graph *g, Node *x, int integer_bits, bool may_change)
{
    enum { MOST_STEPS = 7 };
    Node *(*with)(Graph *, ScalarOp, Node *, double) =
        may_change ? build_with_replaceable : build_with;
    int quarter = 1 << (13 - integer_bits), steps = (int)smaller(integer_bits + 2, MOST_STEPS);
    x = subtract_from(g, 0, build_unary(g, SCALAR_ABSOLUTE, x));
    Node *fraction = with(g, SCALAR_AND, x, quarter - 1);
    fraction = with(g, SCALAR_SUBTRACT, fraction, quarter);
    Node *result = exp_of_quarter(g, with(g, SCALAR_MULTIPLY, fraction, 1 << integer_bits));
    Node *quarters = build_subtract(g, fraction, x);
    for (int bit = 0; bit < (may_change ? MOST_STEPS : steps); bit++) {
        int32_t factor = fixed_shift_round((int32_t)llround(exp(-ldexp(1, bit - 2)) * 0x1p31), 16);
        Node *masked = with(g, SCALAR_AND, quarters, bit < steps ? quarter << bit : 0);
        Node *clear = build_with(g, SCALAR_EQUAL, masked, 0);
        result = build_select(g, clear, result, times_constant(g, result, factor));
    }
    if (integer_bits <= 5 && !may_change)
        return result;
    Node *vanishes = with(g, SCALAR_LESS, x, integer_bits > 5 ? -128 * quarter : INT32_MIN);
    return build_select(g, vanishes, build_like(g, result, 0), result);
}

/* A function from its value at |x|, given that f(x) + f(-x) = `total` and f(0) = `middle`. */
static Node *mirrored(Graph *g, Node *x, Node *of_magnitude, double total, double middle)
{
    Node *opposite = subtract_from(g, total, of_magnitude);
    Node *result = build_select(g, build_with(g, SCALAR_LESS, x, 0), opposite, of_magnitude);
    Node *zero = build_with(g, SCALAR_EQUAL, x, 0);
    return build_select(g, zero, build_like(g, result, middle), result);
}

const FixedGate *fixed_gate_of(const Node *node)
{
    return node->attributes;
}

static Type gate_infer(Context *cx, const Node *node)
{
    return infer_broadcast(cx, node, 0);
}

static Node *gate_decompose(Graph *g, const Node *node, Node *const *in)
{
    const FixedGate *gate = fixed_gate_of(node);
    Node *upper = twice_reciprocal(g, decay(g, in[0], (int)gate->integer_bits, gate->may_change));
    if (gate->is_tanh)
        return mirrored(g, in[0], raised(g, build_with(g, SCALAR_ADD, upper, -(1 << 13)), 2), 0, 0);
    return mirrored(g, in[0], raised(g, upper, 1), INT16_MAX, 1 << 14);
}

static void gate_describe(Text *text, const Node *node)
{
    const FixedGate *gate = fixed_gate_of(node);
    text_print(text, "%s integer_bits=%" PRId64, gate->is_tanh ? "tanh" : "sigmoid",
               gate->integer_bits - gate->is_tanh);
}

const Operator op_fixed_gate = {
    .name = "fixed_gate",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(FixedGate),
    .infer = gate_infer,
    .decompose = gate_decompose,
    .access = access_elementwise,
    .describe = gate_describe,
};

static Node *build_gate(Graph *g, Node *x, FixedGate gate)
{
    return graph_add(g,
                     (Node){.op = &op_fixed_gate, .input_count = 1, .in = &x, .attributes = &gate});
}

Node *build_fixed_sigmoid_16(Graph *g, Node *x, int integer_bits)
{
    return build_gate(g, x, (FixedGate){integer_bits, false, false});
}

Node *build_fixed_tanh_16(Graph *g, Node *x, int integer_bits, bool may_change)
{
    return build_gate(g, x, (FixedGate){integer_bits + 1, true, may_change});
}
