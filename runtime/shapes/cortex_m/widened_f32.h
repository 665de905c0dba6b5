/* The shape of a float convolution whose weights are stored in 8 or 16 bits. */
#pragma once

#include "shapes/block_product.h"
#include "shapes/cortex_m/product_f32.h"

/* This many weights of each filter are widened at a time, for up to this many pixels. */
enum { STRIP_DEPTH = 32, STRIP_PIXELS = 16 };

typedef struct {
    FloatShape floats;
    Held held;
    int filter_bytes;
} WidenedShape;
