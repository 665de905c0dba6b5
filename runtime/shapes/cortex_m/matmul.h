/* The shape of a product of two int8 activations. */
#pragma once

#include <stdint.h>

#include "shapes/cortex_m/result.h"
#include "shapes/strides.h"

/* A panel of the right operand is packed up to a multiple of PANEL_STEP in depth. */
enum { PANEL_COLUMNS = 4, PANEL_STEP = 8, PANEL_ROWS = 16 };

typedef struct MatmulShape {
    Strides left, right;
    int inner_batch, rows, depth, columns;
    int left_zero, right_zero;
    ResultShape to;
    /* Writes a panel's results in so many rows. */
    void (*narrow)(const ResultShape *to, const int32_t *sums, const int32_t *scales,
                   int8_t *output, int rows);
} MatmulShape;
