/* The shape of the squared distances of int8 rows from one int32 each. */
#pragma once

#include "shapes/cortex_m/result.h"

enum { DISTANCE_HEADROOM = 7 };

typedef struct {
    int width;
    int zero, multiplier, shift; /* that bring an input to its centre's scale */
    int square_multiplier, square_shift;
    ResultShape to;
} DistanceShape;
