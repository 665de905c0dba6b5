/* The shape of an 8-bit pool. */
#pragma once

#include "shapes/image.h"
#include "shapes/requantize.h"

typedef struct {
    ImageShape image;
    int kind, is_signed;
    RequantizeShape requantize; /* only clamps: `rescale` just tells bytes from int32 sums */
} PoolI8;
