/* The shape of an 8-bit addition. */
#pragma once

#include "shapes/requantize.h"

typedef struct {
    int zero;
    int multiplier, shift;
    float factor;
} Addend;

typedef struct {
    int width; /* elements in a row */
    int is_signed;
    int headroom, subtracts;
    Addend a, b;
    int multiplier, shift;
    int is_proved; /* the float form equals the fixed-point one for all 65,536 pairs */
    float offset;
    NarrowingShape to;
} AddI8;
