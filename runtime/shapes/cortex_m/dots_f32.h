/* The shape of a float matrix product, or 1x1 convolution, with compressed weights. */
#pragma once

#include "shapes/block_product.h"
#include "shapes/cortex_m/product_f32.h"

/* This many weights are widened at a time, for up to this many pixels or rows of a matrix. */
enum { DOT_STEP = 16, DOT_PIXELS = 16 };
/* Scratch has this many partial sums for each of those, and one total. */
enum { DOT_LANES = 4 };
/* For a single pixel, it has the totals of this many filters. */
enum { DOT_FILTERS = 16 };

typedef struct {
    FloatShape floats;
    int filter_bytes;
    int span;   /* the weights that are summed by themselves: a block, if there are several */
    int blocks; /* of each filter */
    Held scales_as;
    int zero; /* unless zero points are held */
} DotsShape;
