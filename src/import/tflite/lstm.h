/* The fused LSTM. lstm.c has the loop and the order of the gates; the arithmetic of a cell is
 * either in floats or in the integers of lstm_integer.c. */
#ifndef INGOT_IMPORT_TFLITE_LSTM_H
#define INGOT_IMPORT_TFLITE_LSTM_H

#include "import/tflite/quantized.h"

typedef enum { GATE_INPUT, GATE_FORGET, GATE_CELL, GATE_OUTPUT } Gate;

/* Input positions. Where each gate has an operand, the gate's number is added. */
enum {
    LSTM_INPUT = 0,
    LSTM_INPUT_WEIGHTS = 1,
    LSTM_RECURRENT_WEIGHTS = 5,
    LSTM_PEEPHOLES = 9, /* the cell gate has none */
    LSTM_BIASES = 12,
    LSTM_PROJECTION_WEIGHTS = 16,
    LSTM_PROJECTION_BIAS = 17,
    LSTM_HIDDEN_STATE = 18,
    LSTM_CELL_STATE = 19,
    LSTM_NORM_WEIGHTS = 20,
};

enum { LSTM_ACTIVATION_FIELD, LSTM_CELL_CLIP_FIELD, LSTM_PROJECTION_CLIP_FIELD };

typedef struct {
    /* The input's part of a gate, for all rows at once. */
    Node *(*from_input)(const Step *step, Gate gate, Node *rows);
    /* An activated gate. */
    Node *(*gate)(const Step *step, Gate gate, Node *from_input, Node *hidden, Node *cell);
    /* The input gate is NULL where it is one less the forget gate. */
    Node *(*next_cell)(const Step *step, Node *cell, Node *const *gates);
    Node *(*next_hidden)(const Step *step, Node *cell, Node *output_gate);
} LstmArithmetic;

extern const LstmArithmetic lstm_integer_arithmetic;

/* Runs the cell along a sequence of three axes, from its states, and updates those. */
Node *lstm_sequence(const Step *step, Node *x, int time_axis);
/* A recurrent cell's activation may also be tanh. */
Node *lstm_activate(const Step *step, Node *x, Fused activation);

/* With layer normalisation, a gate's bias is added after it. */
bool lstm_normalizes(const Step *step);
/* The position of a gate's peephole weights, or -1 if it has none. */
int lstm_peephole(const Step *step, Gate gate);

#endif
