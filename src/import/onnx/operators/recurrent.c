/* RNN, GRU and LSTM. Each direction is one loop, and the product with the input, which does not
 * depend on the state, is done for all steps before it. */
#include <math.h>

#include "import/onnx/operators/activation.h"
#include "import/onnx/operators/quantized.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/loop.h"
#include "op/product.h"
#include "op/quantize.h"

typedef enum { CELL_RNN, CELL_GRU, CELL_LSTM, CELL_QUANTIZED_LSTM } CellKind;

enum { INPUT_X, INPUT_W, INPUT_R, INPUT_B, INPUT_LENGTHS, INPUT_H, INPUT_C, INPUT_P, INPUT_SCALES };
enum { MAX_ACTIVATIONS = 3, MAX_STATES = 2 };

/* One direction of a layer. */
typedef struct {
    Call *call;
    Graph *g;
    CellKind kind;
    int direction, directions;
    int64_t size;
    Size batch;
    bool batch_first;
    double clip;
    Activation activations[MAX_ACTIVATIONS];
} Cell;

/* Turns the states into the next ones. `input` is [batch, gates * size]. */
typedef void Step(const Cell *cell, Node *input, Node **states);
static Step step_rnn, step_gru, step_lstm;

static const struct {
    Step *step;
    int gates, states, activation_count;
    const char *activations[MAX_ACTIVATIONS];
} kinds[] = {
    [CELL_RNN] = {step_rnn, 1, 1, 1, {"Tanh"}},
    [CELL_GRU] = {step_gru, 3, 1, 2, {"Sigmoid", "Tanh"}},
    [CELL_LSTM] = {step_lstm, 4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}},
    [CELL_QUANTIZED_LSTM] = {step_lstm, 4, 2, 3, {"Sigmoid", "Tanh", "Tanh"}},
};

/* This direction's part of an operand that has one for each. */
static Node *own(const Cell *cell, Node *both)
{
    (void)checked_axis(cell->g, 0, both->type.rank);
    return build_squeeze(cell->g, build_slice_axis(cell->g, both, 0, cell->direction, 1, 1), 1U);
}

static Node *own_list(const Cell *cell, int position, int64_t gates)
{
    Type both = TYPE(DTYPE_FLOAT32, cell->directions, gates * cell->size);
    return own(cell, call_shaped(cell->call, position, both));
}

static Node *gates_of(const Cell *cell, Node *x, int first, int count)
{
    return build_slice_axis(cell->g, x, -1, first * cell->size, 1, count * cell->size);
}

/* x times some gates' part of the weights at `position`. */
static Node *project(const Cell *cell, Node *x, int position, int first, int count)
{
    Call *call = cell->call;
    int64_t depth = type_dim(x->type, -1), width = kinds[cell->kind].gates * cell->size;
    if (cell->kind == CELL_QUANTIZED_LSTM) {
        int scale_at = INPUT_SCALES + 2 * (position - INPUT_W);
        Quantized weights;
        weights.values = own(
            cell, call_shaped(call, position, TYPE(DTYPE_INT8, cell->directions, depth, width)));
        weights.scale = own(cell, checked_scale(cell->g, call_input(call, scale_at)));
        weights.zero = own(cell, call_input(call, scale_at + 1));
        return onnx_dynamic_matmul(cell->g, x, weights);
    }
    Node *both = call_shaped(call, position, TYPE(x->type.dtype, cell->directions, width, depth));
    Node *weights = gates_of(cell, build_move_axis(cell->g, own(cell, both), 0, 1), first, count);
    return build_matmul(cell->g, x, weights, 0);
}

/* Adds some gates' part of the bias that goes with the weights at `position`. */
static Node *biased(const Cell *cell, Node *x, int position, int first, int count)
{
    int gates = kinds[cell->kind].gates;
    if (!call_optional(cell->call, INPUT_B))
        return x;
    Node *biases = own_list(cell, INPUT_B, 2 * (int64_t)gates);
    first += position == INPUT_R ? gates : 0;
    return build_add(cell->g, x, gates_of(cell, biases, first, count));
}

static Node *recur(const Cell *cell, Node *hidden, int first, int count)
{
    return biased(cell, project(cell, hidden, INPUT_R, first, count), INPUT_R, first, count);
}

static Node *activate(const Cell *cell, int which, Node *x)
{
    const Activation *activation = &cell->activations[which];
    return activation->apply(cell->g, build_clamp(cell->g, x, -cell->clip, cell->clip), activation);
}

static Node *complement(Graph *g, Node *gate)
{
    return build_subtract(g, build_like(g, gate, 1), gate);
}

static void step_rnn(const Cell *cell, Node *input, Node **states)
{
    states[0] = activate(cell, 0, build_add(cell->g, input, recur(cell, states[0], 0, 1)));
}

/* The gates are update, reset and candidate. */
static void step_gru(const Cell *cell, Node *input, Node **states)
{
    Graph *g = cell->g;
    bool reset_last = attribute_flag(cell->call, "linear_before_reset", false);
    Node *hidden = states[0], *recurrent = recur(cell, hidden, 0, reset_last ? 3 : 2);
    Node *sums = gates_of(cell, recurrent, 0, 2);
    Node *gates = activate(cell, 0, build_add(g, gates_of(cell, input, 0, 2), sums));
    Node *update = gates_of(cell, gates, 0, 1), *reset = gates_of(cell, gates, 1, 1);
    Node *memory = reset_last ? build_multiply(g, reset, gates_of(cell, recurrent, 2, 1))
                              : recur(cell, build_multiply(g, reset, hidden), 2, 1);
    Node *candidate = activate(cell, 1, build_add(g, gates_of(cell, input, 2, 1), memory));
    Node *fresh = build_multiply(g, complement(g, update), candidate);
    states[0] = build_add(g, fresh, build_multiply(g, update, hidden));
}

static Node *lstm_gate(const Cell *cell, Node *sums, int gate, Node *memory)
{
    Node *sum = gates_of(cell, sums, gate, 1);
    if (call_optional(cell->call, INPUT_P)) {
        Node *peephole = gates_of(cell, own_list(cell, INPUT_P, 3), gate, 1);
        sum = build_add(cell->g, sum, build_multiply(cell->g, peephole, memory));
    }
    return activate(cell, 0, sum);
}

/* The gates are input, output, forget and candidate. */
static void step_lstm(const Cell *cell, Node *input, Node **states)
{
    Graph *g = cell->g;
    Node *sums = build_add(g, input, recur(cell, states[0], 0, 4));
    Node *admit = lstm_gate(cell, sums, 0, states[1]);
    Node *keep = attribute_flag(cell->call, "input_forget", false)
                     ? complement(g, admit)
                     : lstm_gate(cell, sums, 2, states[1]);
    Node *fresh = build_multiply(g, admit, activate(cell, 1, gates_of(cell, sums, 3, 1)));
    states[1] = build_add(g, build_multiply(g, keep, states[1]), fresh);
    Node *shown = cell->activations[2].apply(g, states[1], &cell->activations[2]);
    states[0] = build_multiply(g, lstm_gate(cell, sums, 1, states[1]), shown);
}

static Node *initial_state(const Cell *cell, int state, DType dtype)
{
    Graph *g = cell->g;
    if (!call_optional(cell->call, INPUT_H + state))
        return build_broadcast(g, build_real(g, dtype, 0), TYPE(dtype, cell->batch, cell->size));
    Type all = TYPE(dtype, cell->directions, cell->batch, cell->size);
    all = cell->batch_first ? type_permuted(all, ORDER(1, 0, 2)) : all;
    return own(cell, build_move_axis(g, call_shaped(cell->call, INPUT_H + state, all),
                                     cell->batch_first, 0));
}

/* [batch, 1]: whether each sequence reaches `time`. NULL if all are whole. */
static Node *reaches(const Cell *cell, Node *time)
{
    Graph *g = cell->g;
    if (!call_optional(cell->call, INPUT_LENGTHS))
        return NULL;
    Node *lengths = call_shaped(cell->call, INPUT_LENGTHS, TYPE(DTYPE_INT32, cell->batch));
    Size steps = call_input(cell->call, INPUT_X)->type.dims[cell->batch_first ? 1 : 0];
    lengths = build_checked(g, lengths, (Range){0, steps}, CHECKED_LENGTH);
    return build_binary(g, SCALAR_LESS, time, build_unsqueeze(g, lengths, 1));
}

/* Whether each sequence has a step at all. NULL if that is so in every run. */
static Node *has_begun(const Cell *cell, Size steps)
{
    Graph *g = cell->g;
    Node *begun = reaches(cell, build_integer(g, DTYPE_INT32, 0));
    Size any = size_minimum(g->cx, steps, 1);
    return begun || any == 1 ? begun : build_size(g, DTYPE_BOOL, any);
}

static Node *zero_unless(Graph *g, Node *reached, Node *x)
{
    return reached ? build_select(g, reached, x, build_like(g, x, 0)) : x;
}

/* Fills `results` with every step's output, [steps, batch, size], and then the last states. As in
 * ONNX Runtime, those of an empty sequence are zeros. */
static void run_direction(const Cell *cell, Node *x, bool backward, Node **results)
{
    Graph *g = cell->g;
    int gates = kinds[cell->kind].gates, count = kinds[cell->kind].states;
    Size steps = x->type.dims[0];
    Node *inputs = biased(cell, project(cell, x, INPUT_W, 0, gates), INPUT_W, 0, gates);
    Node *carried[MAX_STATES] = {0}, *next[MAX_STATES] = {0};
    for (int i = 0; i < count; i++)
        next[i] = initial_state(cell, i, x->type.dtype);
    Loop *loop = loop_begin(g, steps);
    Node *time = loop_counter(loop);
    if (backward)
        time = build_subtract(g, build_size(g, DTYPE_INT32, size_subtract(g->cx, steps, 1)), time);
    for (int i = 0; i < count; i++)
        next[i] = carried[i] = loop_carry(loop, next[i]);
    kinds[cell->kind].step(cell, build_take(g, inputs, time, 0), next);

    Node *active = reaches(cell, time);
    for (int i = 0; i < count; i++)
        loop_update(loop, carried[i],
                    active ? build_select(g, active, next[i], carried[i]) : next[i]);
    bool stacks = call_wants(cell->call, 0);
    if (stacks)
        (void)loop_stack(loop, zero_unless(g, active, next[0]));
    loop_end(loop);
    if (stacks)
        results[0] = backward ? build_reverse(g, loop_stacked(loop, 0), 0) : loop_stacked(loop, 0);
    for (int i = 0; i < count; i++)
        results[1 + i] = zero_unless(g, has_begun(cell, steps), loop_final(loop, carried[i]));
}

/* Each activation takes the next of the parameters that it needs. */
static void read_activations(Call *call, Cell *cells)
{
    Strings names = attribute_texts(call, "activations");
    Reals alphas = attribute_reals(call, "activation_alpha");
    Reals betas = attribute_reals(call, "activation_beta");
    int each = kinds[cells->kind].activation_count, alpha = 0, beta = 0;
    if (names.count && names.count < each * cells->directions)
        graph_fail(call->g, "it names %d activations, but needs %d", names.count,
                   each * cells->directions);
    for (int i = 0; i < each * cells->directions; i++) {
        Activation *activation = &cells[i / each].activations[i % each];
        *activation = onnx_activation(call, names.count ? names.items[i]
                                                        : kinds[cells->kind].activations[i % each]);
        if (activation->parameter_count > 0 && alpha < alphas.count)
            activation->alpha = alphas.items[alpha++];
        if (activation->parameter_count > 1 && beta < betas.count)
            activation->beta = betas.items[beta++];
    }
}

static Node *join_directions(const Cell *cell, Node *const *parts)
{
    Graph *g = cell->g;
    int axis = parts[0]->type.rank - 2;
    Node *each[2];
    for (int i = 0; i < cell->directions; i++)
        each[i] = build_unsqueeze(g, parts[i], axis);
    Node *joined = build_concat(g, each, cell->directions, axis);
    return cell->batch_first ? build_move_axis(g, joined, -2, 0) : joined;
}

static Node *recurrent_layer(Call *call)
{
    enum { FORWARD, REVERSE, BOTH };
    int way = attribute_choice(call, "direction", CHOICES("forward", "reverse", "bidirectional"));
    Cell cells[2] = {{.call = call,
                      .g = call->g,
                      .kind = (CellKind)call->translation->variant,
                      .directions = way == BOTH ? 2 : 1,
                      .batch_first = attribute_flag(call, "layout", false),
                      .clip = attribute_real(call, "clip", INFINITY)}};
    Node *x = build_move_axis(call->g, call_ranked(call, INPUT_X, 3, 3), cells->batch_first, 0);
    Type weights = call_ranked(call, INPUT_W, 3, 3)->type;
    import_require_fixed(call->g, weights);
    import_require_fixed(call->g, call_input(call, INPUT_R)->type);
    x = build_same_size(call->g, x, 2, weights.dims[cells->kind == CELL_QUANTIZED_LSTM ? 1 : 2]);
    cells->batch = x->type.dims[1];
    cells->size =
        attribute_count(call, "hidden_size", call_ranked(call, INPUT_R, 3, 3)->type.dims[2]);
    cells[1] = cells[0];
    cells[1].direction = 1;
    read_activations(call, cells);
    /* Before opset 7, this said what the list of outputs also says. */
    (void)attribute_given(call, "output_sequence");

    Node *results[2][1 + MAX_STATES] = {{0}};
    for (int i = 0; i < cells->directions; i++)
        run_direction(&cells[i], x, way == REVERSE || i == 1, results[i]);
    for (int i = 0; i <= MAX_STATES; i++)
        if (results[0][i])
            call_set_output(call, i,
                            join_directions(cells, (Node *[]){results[0][i], results[1][i]}));
    return call->output_count ? call->outputs[0] : NULL;
}

const Translation onnx_recurrent[] = {
    {"GRU", recurrent_layer, .inputs = 6, .any_size = true, .variant = CELL_GRU, .widens = true,
     .notes = "weights of fixed shape"},
    {"LSTM", recurrent_layer, .inputs = 8, .any_size = true, .variant = CELL_LSTM, .widens = true,
     .notes = "weights of fixed shape"},
    {"RNN", recurrent_layer, .inputs = 6, .any_size = true, .variant = CELL_RNN, .widens = true,
     .notes = "weights of fixed shape"},
    {"com.microsoft.DynamicQuantizeLSTM", recurrent_layer, .inputs = 12, .any_size = true,
     .variant = CELL_QUANTIZED_LSTM, .notes = "weights of fixed shape"},
    {0},
};
