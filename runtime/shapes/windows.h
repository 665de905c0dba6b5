/* The shapes of products that first copy each pixel's window into one row of a matrix in scratch.
 */
#pragma once

#include "shapes/convolution_f32.h"
#include "shapes/elements.h"
#include "shapes/requantize.h"

/* A row of an AMX tile is a cache line. A block of sums is two tiles each way. */
enum { LINE_BYTES = 64, AMX_ROWS = 16, AMX_BLOCK = 2 * AMX_ROWS };

typedef struct {
    int pixels;     /* the most that scratch has rows for */
    int terms;      /* of each input; a row has all of one term, then all of the next */
    int term_bytes; /* from one of those to the next */
    int pitch;      /* bytes from one row to the next */
    int words;      /* of four bytes, in the packed weights of one filter */
    int staged_at;  /* where scratch has the padded input */
} WindowsShape;

/* With one term, the weights are pairs of bfloat16 values. Otherwise they are float32. */
typedef struct {
    ConvolutionF32 product;
    WindowsShape windows;
    int least_pixels; /* a smaller image is left to convolution_f32 */
} ProductBf16;

typedef struct {
    ImageShape image;
    Elements input;
    TilingShape tiling;
    WindowsShape windows;
    int is_staged;
    int terms; /* the weights are the sum of this many int8 tensors */
    RequantizeShape requantize;
} AmxI8;
