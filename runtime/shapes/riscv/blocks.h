/* How the RISC-V kernels cut up a layer. */
#pragma once

enum {
    TILE_PIXELS = 4,
    TILE_DEPTH = 4, /* what one trip of a product's loop takes of each filter */
    BLOCK_LANES =
        16, /* the filters or channels of a vector, and the most that are summed at once */
    PANEL_FILTERS = 4,  /* that a product takes at once, without vectors */
    SCALAR_CHANNELS = 8 /* and a depthwise layer */
};
