/* The shape of a float convolution, or of a product with a constant matrix. */
#pragma once

#include "shapes/finish.h"
#include "shapes/image.h"
#include "shapes/tiling.h"

/* Of a matrix's columns, which are cut into `parts`, a call takes `first` to `last` - 1. */
typedef struct {
    int parts, first, last;
} ColumnShare;

typedef struct {
    ImageShape image;
    TilingShape tiling;
    FinishShape finish;
    int is_staged, prefetches, prefetches_output;
    ColumnShare columns; /* with no parts, a call takes all */
} ConvolutionF32;

typedef struct {
    ConvolutionF32 product;
    int rows, band;
} SharedColumnsF32;
