/* The shape of an 8-bit product whose sums become floats. */
#pragma once

#include "shapes/convolution_i8.h"
#include "shapes/finish.h"

/* How many values an operand has. */
enum { VALUES_NONE, VALUES_ONE, VALUES_BY_CHANNEL };

typedef struct {
    ConvolutionI8 product;
    int offsets, factors, addends;
    FinishShape finish;
} ScaledI8;
