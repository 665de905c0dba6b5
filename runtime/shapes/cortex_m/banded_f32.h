/* The shape of a product with a matrix whose columns are zero outside a band each. */
#pragma once

typedef struct {
    int depth, filters;
    int input_rows, output_rows; /* that their rings hold */
} BandedShape;
