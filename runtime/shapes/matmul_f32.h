/* The shape of a float product of two tensors. */
#pragma once

#include "shapes/finish.h"
#include "shapes/strides.h"
#include "shapes/tiling.h"

typedef struct {
    int inner_batch, rows, depth;
    Strides left, right; /* left.column is 1 */
    TilingShape tiling;
    FinishShape finish;
    float scale;
} MatmulF32;
