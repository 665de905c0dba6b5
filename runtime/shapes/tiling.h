/* How a matrix product is cut into tiles that stay in registers. */
#pragma once

/* Each row may need a general register for its address. */
enum { MAX_TILE_ROWS = 10, MAX_TILE_VECTORS = 12 };

typedef struct {
    int rows, vectors, panel;
    int groups, filters; /* output channels in each group */
    int weights_stay; /* the weights outweigh the pixels, so each block meets every pixel in turn */
} TilingShape;
