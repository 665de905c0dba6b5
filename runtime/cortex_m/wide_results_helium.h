/* The quick tiles, for results of 16 or 32 bits with no zero point, as an LSTM's gates take. */
#pragma once

#include "cortex_m/convolution_helium.h"

/* clang-format off */
#define STORE_HALVES                                                                               \
    ROUND_SUMS                                                                                     \
    "vstrh.32 q0, [r0], #8\n"                                                                      \
    IF_TWO("vrev32.16 q1, q0\n vstrh.32 q1, [r1], #8")                                             \
    "strd r0, r1, [sp, #16]\n"

#define STORE_WHOLE                                                                                \
    SCALE_TILE                                                                                     \
    "vstrw.32 q0, [r0], #16\n"                                                                     \
    IF_TWO("vstrw.32 q1, [r1], #16")                                                               \
    "strd r0, r1, [sp, #16]\n"
/* clang-format on */

#define WIDE_METHODS(name, store, size)                                                       \
    TILE(tile_##name##_1, 1, quick, DOT_BYTES, store)                                         \
    TILE(tile_##name##_2, 2, quick, DOT_BYTES, store)                                         \
    SHARED void multiply_##name(const WindowCall *call, const TileJob *whole_job, Tile *tile, \
                                int pixels)                                                   \
    {                                                                                         \
        TileJob job = *whole_job;                                                             \
        (void)pixels;                                                                         \
        job.bias_end = job.bias + 3 * call->shape->filters;                                   \
        job.output_gap = job.stride - (size)*call->shape->filters;                            \
        tile(&job);                                                                           \
    }                                                                                         \
    METHODS(name, multiply_##name)

WIDE_METHODS(halves, STORE_HALVES, 2)
WIDE_METHODS(whole, STORE_WHOLE, 4)
