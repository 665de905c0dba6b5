/* The shape of a Winograd convolution. */
#pragma once

#include "shapes/block_product.h"
#include "shapes/finish.h"
#include "shapes/image.h"
#include "shapes/tiling.h"

typedef struct {
    ImageShape patches; /* its stride is n, its window n + 2, and its output counts patches */
    int height, width;
    int band; /* the rows of patches that scratch has room for */
    TilingShape tiling;
    FinishShape finish;
    int prefetches;
    Held held; /* the type of 16-bit weights, which each run transforms */
} WinogradF32;
