/* The shape of an integer LSTM's sigmoid or tanh. */
#pragma once

#include <stdint.h>

/* The table has decay_of_fraction for every GATE_TABLE_STEP-th fraction of a quarter. */
enum { GATE_QUARTER = 8192, GATE_TABLE_STEP = 8 };

typedef struct {
    int width;
    int integer_bits; /* of the exponential's argument */
    int is_tanh;
} FixedGateShape;
