/* The shape of a float softmax, normalisation or extreme. */
#pragma once

typedef struct {
    int width;
    float epsilon;
    float sign; /* of an extreme: 1 for the maximum, -1 for the minimum */
} RowsF32;
