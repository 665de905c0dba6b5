/* How a matrix product is cut into tiles that stay in registers. */
#pragma once

/* Each row may need a general register for its address. */
enum { MAX_TILE_ROWS = 10, MAX_TILE_VECTORS = 12, SHORT_TILES = 4 };

typedef struct {
    int rows, vectors, panel;
    int groups, filters; /* output channels in each group */
    int weights_stay; /* the weights outweigh the pixels, so each block meets every pixel in turn */
    /* Only where calls differ in their rows: the vectors of tiles of 1, 2, ... rows, or 0. */
    int short_vectors[SHORT_TILES];
    int is_short; /* this is one of those, and so meets exactly `rows` pixels */
    /* Where threads share the blocks, a call takes one of these parts. Otherwise there are none. */
    int parts, tapers, part;
} TilingShape;
