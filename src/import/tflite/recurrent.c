/* The other fused recurrent operators: the plain RNN, single steps, and both directions at once.
 * Each is a sequence in one direction, run on some of the operator's inputs. */
#include "import/tflite/lstm.h"
#include "import/tflite/variable.h"
#include "import/tflite/weights.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/loop.h"

enum { RNN_WEIGHTS = 1, RNN_RECURRENT_WEIGHTS, RNN_BIAS, RNN_STATE };

/* The options of a sequence have its time axis before the activation. */
static Node *rnn_sequence(const Step *step, Node *x, int time_axis)
{
    Graph *g = step->g;
    if (!dtype_is_float(x->type.dtype))
        step_refuse_option(step, "a quantised input");
    step_require_fixed(step, RNN_WEIGHTS);
    Fused activation = step_option_byte(step, step_is(step, "RNN") ? 0 : 1);
    Node *from_input = weights_apply(step, x, weights_real(step, RNN_WEIGHTS), 0);
    from_input = weights_add_bias(step, from_input, RNN_BIAS);
    Node *recurrent = weights_real(step, RNN_RECURRENT_WEIGHTS);
    Type shape = type_without_axis(from_input->type, time_axis);
    Variable *state = variable_of_input(step, RNN_STATE, shape);
    Node *initial = build_reshape(g, state->value, shape);

    Loop *loop = loop_begin(g, x->type.dims[time_axis]);
    Node *hidden = loop_carry(loop, initial);
    Node *now = build_take(g, from_input, loop_counter(loop), time_axis);
    Node *next = build_add(g, weights_apply(step, hidden, recurrent, 0), now);
    next = lstm_activate(step, next, activation);
    loop_update(loop, hidden, next);
    int sequence = loop_stack(loop, next);
    loop_end(loop);

    state->value = build_reshape(g, loop_final(loop, hidden), state->value->type);
    return build_move_axis(g, loop_stacked(loop, sequence), 0, time_axis);
}

static Node *convert_rnn_sequence(Step *step)
{
    enum { TIME_MAJOR };
    return rnn_sequence(step, step_input_of_rank(step, 0, 3), !step_option_byte(step, TIME_MAJOR));
}

/* Where a bidirectional operator keeps things. Each direction has a run of weights, and a run of
 * states; the backward ones follow the forward ones at some distance. */
typedef struct {
    Node *(*sequence)(const Step *step, Node *x, int time_axis);
    int weights, weights_apart;
    int first_state, states, states_apart;
    int backward_input; /* optional; the weights for a second input to both directions follow it */
    int merges_field, time_major_field;
    bool time_major_by_default;
} Cell;

enum { RNN, LSTM };

static const Cell cells[] = {
    [RNN] = {rnn_sequence, 3, 4, 4, 1, 4, 9, 2, 0, false},
    [LSTM] = {lstm_sequence, 17, 17, 35, 2, 2, 39, 3, 4, true},
};

static Node *convert_one_step(Step *step)
{
    enum { LSTM_KERNEL_FIELD = 3 };
    if (step->builtin->variant == LSTM && step_option_byte(step, LSTM_KERNEL_FIELD))
        step_refuse_option(step, "the basic kernel of TensorFlow 1");
    Node *x = build_unsqueeze(step->g, step_input_of_rank(step, 0, 2), 0);
    return build_squeeze(step->g, cells[step->builtin->variant].sequence(step, x, 0), 1);
}

/* The step with one direction's inputs, in the places where a unidirectional operator has them. */
static const Step *one_direction(const Step *step, const Cell *cell, bool is_backward)
{
    Context *cx = step->g->cx;
    int count = 1 + cell->weights + cell->states;
    int32_t *inputs = NEW_ARRAY(cx, int32_t, count);
    for (int i = 1; i < count; i++) {
        int state = i - 1 - cell->weights;
        int position = state < 0 ? i + is_backward * cell->weights_apart
                                 : cell->first_state + state + is_backward * cell->states_apart;
        inputs[i] = model_index(step->source->inputs, position);
    }
    inputs[0] = model_index(step->source->inputs, 0);
    ModelOperator *source = duplicate(cx, step->source, sizeof *source);
    source->inputs = (FlatVector){(const uint8_t *)inputs, count, DTYPE_INT32};
    Step *half = duplicate(cx, step, sizeof *step);
    half->source = source;
    return half;
}

static Node *convert_bidirectional(Step *step)
{
    Graph *g = step->g;
    const Cell *cell = &cells[step->builtin->variant];
    for (int i = cell->backward_input + 1; i < step->source->inputs.count; i++)
        if (step_has_input(step, i) && type_count(step_input(step, i)->type))
            step_refuse_option(step, "an auxiliary input with weights of its own");
    int time_axis = !flat_integer(step->source->options, cell->time_major_field, DTYPE_UINT8,
                                  cell->time_major_by_default);
    Node *x = step_input_of_rank(step, 0, 3), *results[2];
    results[0] = cell->sequence(one_direction(step, cell, false), x, time_axis);
    if (step_has_input(step, cell->backward_input))
        x = step_input_of_rank(step, cell->backward_input, 3);
    x = cell->sequence(one_direction(step, cell, true), build_reverse(g, x, time_axis), time_axis);
    results[1] = build_reverse(g, x, time_axis);
    if (step_option_byte(step, cell->merges_field))
        return build_concat(g, results, 2, 2);
    step_set_output(step, 1, results[1]);
    return results[0];
}

enum {
    OPTIONS_RNN = OPTIONS(7, 2),
    OPTIONS_LSTM = OPTIONS(14, 5),
    OPTIONS_SEQUENCE_RNN = OPTIONS(31, 3),
    OPTIONS_BIDIRECTIONAL_LSTM = OPTIONS(69, 6),
    OPTIONS_BIDIRECTIONAL_RNN = OPTIONS(70, 4),
};

static const char FLOAT_CELL[] = "not quantised; the batch size is that of its state";

const Builtin tflite_recurrents[] = {
    {"RNN", convert_one_step, RNN, OPTIONS_RNN, .any_size = true, .notes = FLOAT_CELL},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", convert_rnn_sequence, 0, OPTIONS_SEQUENCE_RNN, .any_size = true,
     .notes = FLOAT_CELL},
    {"BIDIRECTIONAL_SEQUENCE_RNN", convert_bidirectional, RNN, OPTIONS_BIDIRECTIONAL_RNN,
     .any_size = true, .notes = FLOAT_CELL},
    {"LSTM", convert_one_step, LSTM, OPTIONS_LSTM, .any_size = true,
     .notes = "not int16, nor the basic kernel; the batch size is that of its state"},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", convert_bidirectional, LSTM, OPTIONS_BIDIRECTIONAL_LSTM,
     .any_size = true, .notes = FLOAT_CELL},
    {0},
};
