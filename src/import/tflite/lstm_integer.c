/* The LSTM with an int8 input and hidden state, and an int16 cell. Gates are int32 nodes that hold
 * 16 bits: three integer bits before their activation, and none after it. */
#include <math.h>

#include "graph/replaceable.h"
#include "import/tflite/fixed_math.h"
#include "import/tflite/lstm.h"
#include "import/tflite/weights.h"
#include "op/reduce.h"

enum { GATE_INTEGER_BITS = 3, HIDDEN_INTERMEDIATE = 4 };

static float scale_of(const Step *step, int position)
{
    return step_input_affine(step, position).scale;
}

static Affine intermediate(const Step *step, int position)
{
    int index = model_index(step->source->intermediates, position);
    if (index == NO_TENSOR || step->source->intermediates.count != HIDDEN_INTERMEDIATE + 1)
        step_refuse_option(step, "an integer LSTM without five intermediate tensors");
    return affine_of(step->g->cx, &step->frame->subgraph->tensors[index]);
}

static float gate_scale(const Step *step, Gate gate)
{
    return lstm_normalizes(step) ? intermediate(step, (int)gate).scale : 0x1p-12F;
}

/* The cell's scale is 2 to this power. */
static int cell_exponent(const Step *step)
{
    float exponent = log2f(scale_of(step, LSTM_CELL_STATE));
    if (fabsf(exponent - roundf(exponent)) >= 1e-3F || exponent < -15.5F || exponent > -8.5F)
        step_refuse_option(step, "a cell scale other than a power of two from 2^-15 to 2^-9");
    return (int)lroundf(exponent);
}

/* The product of an input or state with a gate's weights, and the scale that takes it to the gate.
 */
static Node *gate_product(const Step *step, Gate gate, Node *x, int source, FixedScale *scale)
{
    int weights = (source == LSTM_INPUT ? LSTM_INPUT_WEIGHTS : LSTM_RECURRENT_WEIGHTS) + (int)gate;
    step_require_bytes(step, source, 1);
    float product = scale_of(step, weights) * scale_of(step, source);
    *scale = step_fixed_scale(step, product / gate_scale(step, gate));
    int32_t zero = step_input_affine(step, source).zero;
    return weights_apply(step, x, weights_centred(step, weights), zero);
}

static Node *integer_from_input(const Step *step, Gate gate, Node *rows)
{
    FixedScale scale;
    Node *sum = gate_product(step, gate, rows, LSTM_INPUT, &scale);
    if (!lstm_normalizes(step))
        sum = weights_add_bias(step, sum, LSTM_BIASES + (int)gate);
    return build_requantize(step->g, sum, &scale, 1, narrowing_to(DTYPE_INT16, 0));
}

static Node *as_int32(const Step *step, Node *x)
{
    return build_cast(step->g, x, DTYPE_INT32);
}

static Node *add_peephole(const Step *step, Gate gate, Node *sum, Node *cell, int position)
{
    Graph *g = step->g;
    float ratio = ldexpf(scale_of(step, position), cell_exponent(step)) / gate_scale(step, gate);
    Node *wide_cell = as_int32(step, cell);
    Node *product = build_multiply(g, wide_cell, step_centred_input(step, position));
    product = build_rescale(g, product, step_fixed_scale(step, ratio));
    return build_saturate_16(g, build_add(g, sum, product));
}

/* Each row less its mean, over its standard deviation, with ten bits of fraction. */
static Node *standardized(Graph *g, Node *x, double least_variance)
{
    int64_t count = type_dim(x->type, -1), share = count ? (1 << 20) / count : 0;
    AxisSet row = 1U << (x->type.rank - 1);
    Node *wide = build_cast(g, x, DTYPE_INT64);
    Node *mean = build_with(g, SCALAR_MULTIPLY, build_reduce(g, wide, SCALAR_ADD, row), 1 << 10);
    mean = build_with(g, SCALAR_DIVIDE, mean, (double)count);
    Node *squares = build_reduce(g, build_multiply(g, wide, wide), SCALAR_ADD, row);
    squares = build_with(g, SCALAR_MULTIPLY, squares, (double)share);
    Node *variance = build_subtract(g, squares, build_multiply(g, mean, mean));
    variance = build_cast(g, build_with(g, SCALAR_DIVIDE, variance, 1 << 20), DTYPE_INT32);
    Node *vanishes = build_with(g, SCALAR_LESS, variance, 1);
    variance = build_select(
        g, vanishes, build_replaceable(g, build_like(g, variance, least_variance)), variance);

    Node *shift, *multiplier = build_fixed_inverse_sqrt(g, variance, &shift);
    x = build_with(g, SCALAR_MULTIPLY, x, 1 << 10);
    x = build_subtract(g, x, build_cast(g, mean, DTYPE_INT32));
    return build_rescale_by(g, x, multiplier, shift);
}

static Node *normalize_gate(const Step *step, Gate gate, Node *x)
{
    Graph *g = step->g;
    int weights = LSTM_NORM_WEIGHTS + (int)gate;
    x = standardized(g, x, fmaxf(1, 10000 * scale_of(step, weights)));
    x = build_multiply(g, x, step_centred_input(step, weights));
    x = build_shift_round(g, weights_add_bias(step, x, LSTM_BIASES + (int)gate), 10);
    FixedScale scale = step_fixed_scale(step, ldexp(scale_of(step, weights), 12));
    return build_saturate_16(g, build_rescale(g, x, scale));
}

static Node *integer_gate(const Step *step, Gate gate, Node *from_input, Node *hidden, Node *cell)
{
    Graph *g = step->g;
    if (step_option_byte(step, LSTM_ACTIVATION_FIELD) != FUSED_TANH)
        step_refuse_option(step, "an integer LSTM with an activation other than tanh");
    FixedScale scale;
    Node *sum = gate_product(step, gate, hidden, LSTM_HIDDEN_STATE, &scale);
    sum = build_rescale(g, sum, scale);
    sum = build_saturate_16(g, build_add(g, sum, as_int32(step, from_input)));
    if (lstm_peephole(step, gate) >= 0)
        sum = add_peephole(step, gate, sum, cell, lstm_peephole(step, gate));
    if (lstm_normalizes(step))
        sum = normalize_gate(step, gate, sum);
    return gate == GATE_CELL ? build_fixed_tanh_16(g, sum, GATE_INTEGER_BITS, false)
                             : build_fixed_sigmoid_16(g, sum, GATE_INTEGER_BITS);
}

/* A clip of less than one step counts as none. */
static Node *integer_clip(const Step *step, Node *x, int field, float scale)
{
    float steps = truncf(step_option_float(step, field) / scale);
    double bound = fmin(steps, (double)dtype_range(x->type.dtype).high);
    return steps > 0 ? build_replaceable_clamp(step->g, x, -bound, bound) : x;
}

static Node *integer_next_cell(const Step *step, Node *cell, Node *const *gates)
{
    Graph *g = step->g;
    Node *forget = gates[GATE_FORGET], *admit = gates[GATE_INPUT];
    if (!admit)
        admit = build_subtract(g, build_like(g, forget, INT16_MAX), forget);
    Node *kept = build_shift_round(g, build_multiply(g, forget, as_int32(step, cell)), 15);
    Node *added = build_multiply(g, admit, gates[GATE_CELL]);
    added = build_with_replaceable(g, SCALAR_SHIFT_ROUND, added, 30 + cell_exponent(step));
    cell = build_narrow(g, build_add(g, kept, added), narrowing_to(DTYPE_INT16, 0));
    return integer_clip(step, cell, LSTM_CELL_CLIP_FIELD, scale_of(step, LSTM_CELL_STATE));
}

static Node *integer_next_hidden(const Step *step, Node *cell, Node *output_gate)
{
    Graph *g = step->g;
    Affine inner = intermediate(step, HIDDEN_INTERMEDIATE);
    Node *x = build_fixed_tanh_16(g, as_int32(step, cell), 15 + cell_exponent(step),
                                  g->cx->replaces_weights);
    x = build_multiply(g, output_gate, x);
    FixedScale scale = step_fixed_scale(step, 0x1p-30F / inner.scale);
    if (!step_has_input(step, LSTM_PROJECTION_WEIGHTS))
        return build_requantize(g, x, &scale, 1, narrowing_to(DTYPE_INT8, inner.zero));

    /* Before a projection, the reference stores this value around the negated zero point. */
    x = build_requantize(g, x, &scale, 1, narrowing_to(DTYPE_INT8, -(int64_t)inner.zero));
    x = weights_apply(step, x, weights_centred(step, LSTM_PROJECTION_WEIGHTS),
                      -(int64_t)inner.zero);
    x = weights_add_bias(step, x, LSTM_PROJECTION_BIAS);
    Affine state = step_input_affine(step, LSTM_HIDDEN_STATE);
    scale =
        step_fixed_scale(step, scale_of(step, LSTM_PROJECTION_WEIGHTS) * inner.scale / state.scale);
    x = build_requantize(g, x, &scale, 1, narrowing_to(DTYPE_INT8, state.zero));
    return integer_clip(step, x, LSTM_PROJECTION_CLIP_FIELD, step_output_affine(step).scale);
}

const LstmArithmetic lstm_integer_arithmetic = {integer_from_input, integer_gate, integer_next_cell,
                                                integer_next_hidden};
