/* The shape of a product with compressed weights, and how those lie in memory.
 *
 * Filters go abreast in panels: codes are [panel][word][filter], and scales and zero points
 * [panel][block][filter]. A word is one 16-bit float, or four bytes of codes. Its first four codes
 * are the lowest bits of those bytes, and each further four lie above them, so a shift and a mask
 * give the operand of a dot product. No instruction set has an order of its own. */
#pragma once

#include "shapes/finish.h"
#include "shapes/image.h"

enum { WORD_BYTES = 4, PANEL_FILTERS = 16 };

/* The rows of the layer are groups of filters, each at least this many vectors wide. */
enum { GROUP_VECTORS = 4 };

/* A tile of the float product has this many rows. Fewer than three go one by one. */
enum { WIDENED_TILE_ROWS = 6, LEAST_WIDENED_ROWS = 3 };
/* The most weights of a filter that are widened, or summed, at a time. */
enum { WIDENED_DEPTH = 256 };

/* The same for the product of rounded rows. A longer span could overflow `code_dot`. */
enum { ROUNDED_TILE_ROWS = 4, ROUNDED_SPAN = 32 };

/* A rounded row has this for each span, followed by the span's int8 values. */
typedef struct {
    float step;
    float total; /* of the rounded values; times minus the zero point, if there is only one */
} SpanHead;

typedef enum { HELD_NOT, HELD_UINT8, HELD_FLOAT16, HELD_BFLOAT16, HELD_FLOAT32 } Held;

typedef struct {
    int rows, depth, filters;
    int group; /* the filters that are one row of the layer */
    int band;  /* the most rows that scratch has room for */
    int strip; /* the weights of each filter that it has room for */
    int bits, block;
    int span; /* a part of a block that is summed by itself; it divides the block, or the block is
                 the only one */
    Held codes_as, scales_as, zeros_as;
    float zero; /* unless zero points are held */
    FinishShape finish;
} BlockProduct;

/* The product has a row for each pixel of the result, and so does the layer. */
typedef struct {
    BlockProduct product;
    ImageShape image;
    int is_gathered; /* unless each window is one pixel of the input, in order */
} BlockConvolution;
