/* The quick tiles, for results of 16 or 32 bits with no zero point, as an LSTM's gates take. */
#pragma once

#include "cortex_m/convolution_dsp.h"

/* clang-format off */
#define ROUND_TO_HALF(x) ROUND_SUM(x, "r3") "ssat " x ", #16, " x
#define ROUND_TO_WORD(x) ROUND_SUM(x, "r3")

#define ROUND_FILTER(ROUND, a, b, c)                                                               \
    "ldm r2!, {r4, r5, r6}\n" EACH_PIXEL(ROUND(a), ROUND(b), ROUND(c))

#define FINISH_WIDE(ROUND, store, size)                                                            \
    EACH_PIXEL(PART_SUMS("r7", "r10"), PART_SUMS("r8", "r11"), PART_SUMS("lr", "r12"))             \
    ROUND_FILTER(ROUND, "r7", "r8", "lr") ROUND_FILTER(ROUND, "r10", "r11", "r12")                 \
    "ldr r3, [sp, #8]\n"                                                                           \
    "ldrd r4, r5, [sp, #12]\n"                                                                     \
    STORE_RESULTS(store, size, "r7", "r8", "lr") STORE_RESULTS(store, size, "r10", "r11", "r12")   \
    NEXT_FILTERS
/* clang-format on */

NAMED_TILES(halves, signed, FINISH_WIDE(ROUND_TO_HALF, "strh", "2"))
NAMED_TILES(whole, signed, FINISH_WIDE(ROUND_TO_WORD, "str", "4"))

METHODS(halves, NULL)
METHODS(whole, NULL)
