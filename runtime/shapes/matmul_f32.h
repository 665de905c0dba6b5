/* The shape of a float product of two tensors. */
#pragma once

#include "shapes/finish.h"
#include "shapes/tiling.h"

typedef struct {
    int offset, outer, inner; /* of the first matrix, and along the two batch axes */
    int row, column;
} Strides;

typedef struct {
    int inner_batch, rows, depth;
    Strides left, right; /* left.column is 1 */
    TilingShape tiling;
    FinishShape finish;
    float scale;
} MatmulF32;
