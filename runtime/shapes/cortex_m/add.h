/* The shape of an 8-bit addition. */
#pragma once

#include <stdint.h>

#include "shapes/cortex_m/result.h"

typedef struct {
    int zero, multiplier, shift;
} Addend;

typedef struct AddShape {
    void (*add)(const struct AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                int count);
    int width; /* elements in a row */
    int flip, headroom, subtracts;
    Addend a;
    int a_rows;
    Addend b;
    int b_rows;
    int multiplier, shift;
    ResultShape to;
    int output_rows;
} AddShape;
