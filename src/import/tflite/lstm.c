#include "import/tflite/lstm.h"

#include "import/tflite/variable.h"
#include "import/tflite/weights.h"
#include "op/activation.h"
#include "op/gather.h"
#include "op/loop.h"
#include "op/normalize.h"

enum { TIME_MAJOR_FIELD = 3, DIAGONAL_FIELD = 5, GATE_COUNT = GATE_OUTPUT + 1 };

bool lstm_normalizes(const Step *step)
{
    return step_has_input(step, LSTM_NORM_WEIGHTS + GATE_FORGET);
}

int lstm_peephole(const Step *step, Gate gate)
{
    int position = LSTM_PEEPHOLES + (int)gate - (gate == GATE_OUTPUT);
    return gate != GATE_CELL && step_has_input(step, position) ? position : -1;
}

/* Float arithmetic */

Node *lstm_activate(const Step *step, Node *x, Fused activation)
{
    return activation == FUSED_TANH ? build_unary(step->g, SCALAR_TANH, x)
                                    : step_activate(step, x, activation);
}

static Node *real_activation(const Step *step, Node *x)
{
    return lstm_activate(step, x, step_option_byte(step, LSTM_ACTIVATION_FIELD));
}

static Node *real_clip(const Step *step, Node *x, int field)
{
    float bound = step_option_float(step, field);
    return bound > 0 ? build_clamp(step->g, x, -bound, bound) : x;
}

static Node *real_from_input(const Step *step, Gate gate, Node *rows)
{
    Node *sum = weights_apply(step, rows, weights_real(step, LSTM_INPUT_WEIGHTS + (int)gate), 0);
    return lstm_normalizes(step) ? sum : weights_add_bias(step, sum, LSTM_BIASES + (int)gate);
}

static Node *real_gate(const Step *step, Gate gate, Node *from_input, Node *hidden, Node *cell)
{
    const double epsilon = 1e-8;
    Graph *g = step->g;
    Node *weights = weights_real(step, LSTM_RECURRENT_WEIGHTS + (int)gate);
    Node *sum = build_add(g, weights_apply(step, hidden, weights, 0), from_input);
    int peephole = lstm_peephole(step, gate);
    if (peephole >= 0)
        sum = build_add(g, sum, build_multiply(g, cell, weights_real(step, peephole)));
    if (lstm_normalizes(step)) {
        sum = build_normalize(g, sum, -1, epsilon);
        sum = build_multiply(g, sum, weights_real(step, LSTM_NORM_WEIGHTS + (int)gate));
        sum = weights_add_bias(step, sum, LSTM_BIASES + (int)gate);
    }
    return gate == GATE_CELL ? real_activation(step, sum) : build_sigmoid(g, sum);
}

static Node *real_next_cell(const Step *step, Node *cell, Node *const *gates)
{
    Graph *g = step->g;
    Node *forget = gates[GATE_FORGET], *admit = gates[GATE_INPUT];
    if (!admit)
        admit = build_subtract(g, build_like(g, forget, 1), forget);
    Node *kept = build_multiply(g, forget, cell);
    cell = build_add(g, kept, build_multiply(g, admit, gates[GATE_CELL]));
    return real_clip(step, cell, LSTM_CELL_CLIP_FIELD);
}

static Node *real_next_hidden(const Step *step, Node *cell, Node *output_gate)
{
    Node *hidden = build_multiply(step->g, output_gate, real_activation(step, cell));
    if (!step_has_input(step, LSTM_PROJECTION_WEIGHTS))
        return hidden;
    hidden = weights_apply(step, hidden, weights_real(step, LSTM_PROJECTION_WEIGHTS), 0);
    hidden = weights_add_bias(step, hidden, LSTM_PROJECTION_BIAS);
    return real_clip(step, hidden, LSTM_PROJECTION_CLIP_FIELD);
}

static const LstmArithmetic real_arithmetic = {real_from_input, real_gate, real_next_cell,
                                               real_next_hidden};

/* The loop */

typedef struct {
    const Step *step;
    const LstmArithmetic *arithmetic;
    int time_axis;
    Node *from_input[GATE_COUNT]; /* with the axes of the input; NULL for a gate that is absent */
} Lstm;

static void project_input(Lstm *lstm, Node *x)
{
    const Step *step = lstm->step;
    Type type = x->type;
    Node *rows = build_reshape(
        step->g, x, TYPE(type.dtype, type_extent(step->g->cx, type, 0, 2), type.dims[2]));
    for (int gate = !step_has_input(step, LSTM_INPUT_WEIGHTS); gate < GATE_COUNT; gate++) {
        Node *sums = lstm->arithmetic->from_input(step, gate, rows);
        lstm->from_input[gate] =
            build_reshape(step->g, sums, type_with_dim(type, 2, type_dim(sums->type, -1)));
    }
}

static Node *gate_at(const Lstm *lstm, Gate gate, Node *time, Node *hidden, Node *cell)
{
    if (!lstm->from_input[gate])
        return NULL;
    Node *from_input = build_take(lstm->step->g, lstm->from_input[gate], time, lstm->time_axis);
    return lstm->arithmetic->gate(lstm->step, gate, from_input, hidden, cell);
}

Node *lstm_sequence(const Step *step, Node *x, int time_axis)
{
    Graph *g = step->g;
    step_require_fixed(step, LSTM_INPUT + 1);
    Lstm lstm = {.step = step, .time_axis = time_axis};
    lstm.arithmetic = dtype_is_float(x->type.dtype) ? &real_arithmetic : &lstm_integer_arithmetic;
    project_input(&lstm, x);

    Size batch = x->type.dims[1 - lstm.time_axis];
    Type weights = step_input_of_rank(step, LSTM_RECURRENT_WEIGHTS + GATE_OUTPUT, 2)->type;
    Type hidden_shape = TYPE(x->type.dtype, batch, weights.dims[1]);
    Type cell_shape = TYPE(x->type.dtype, batch, weights.dims[0]);
    Variable *hidden_state = variable_of_input(step, LSTM_HIDDEN_STATE, hidden_shape);
    Variable *cell_state = variable_of_input(step, LSTM_CELL_STATE, cell_shape);

    Loop *loop = loop_begin(g, x->type.dims[lstm.time_axis]);
    Node *hidden = loop_carry(loop, build_reshape(g, hidden_state->value, hidden_shape));
    Node *cell = loop_carry(loop, build_reshape(g, cell_state->value, cell_shape));
    Node *gates[GATE_COUNT];
    for (int gate = 0; gate < GATE_OUTPUT; gate++)
        gates[gate] = gate_at(&lstm, gate, loop_counter(loop), hidden, cell);
    Node *next_cell = lstm.arithmetic->next_cell(step, cell, gates);
    gates[GATE_OUTPUT] = gate_at(&lstm, GATE_OUTPUT, loop_counter(loop), hidden, next_cell);
    Node *next_hidden = lstm.arithmetic->next_hidden(step, next_cell, gates[GATE_OUTPUT]);
    loop_update(loop, hidden, next_hidden);
    loop_update(loop, cell, next_cell);
    int sequence = loop_stack(loop, next_hidden);
    loop_end(loop);

    hidden_state->value = build_reshape(g, loop_final(loop, hidden), hidden_state->value->type);
    cell_state->value = build_reshape(g, loop_final(loop, cell), cell_state->value->type);
    return build_move_axis(g, loop_stacked(loop, sequence), 0, lstm.time_axis);
}

static Node *convert_lstm(Step *step)
{
    if (step_option_byte(step, DIAGONAL_FIELD))
        step_refuse_option(step, "diagonal recurrent weights");
    Node *x = step_input_of_rank(step, LSTM_INPUT, 3);
    return lstm_sequence(step, x, !step_option_byte(step, TIME_MAJOR_FIELD));
}

enum { OPTIONS_SEQUENCE_LSTM = OPTIONS(71, 6) };

const Builtin tflite_lstms[] = {
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", convert_lstm, 0, OPTIONS_SEQUENCE_LSTM, .any_size = true,
     .notes = "not int16; the batch size is that of its state"},
    {0},
};
