/* The inner loop of every product on AMX. It makes a block of 32 pixels by 32 filters:
 *
 *                      LEFT_WEIGHTS    RIGHT_WEIGHTS
 *     UPPER_INPUTS     UPPER_LEFT      UPPER_RIGHT
 *     LOWER_INPUTS     LOWER_LEFT      LOWER_RIGHT
 *
 * Every tile has its full size. Rows past the last pixel hold junk, and their sums are dropped. */
#pragma once

#include "kernels/windows.h"
#include "simd/amx.h"

#define TILE_UPPER_LEFT 0
#define TILE_UPPER_RIGHT 1
#define TILE_LOWER_LEFT 2
#define TILE_LOWER_RIGHT 3
#define TILE_UPPER_INPUTS 4
#define TILE_LOWER_INPUTS 5
#define TILE_LEFT_WEIGHTS 6
#define TILE_RIGHT_WEIGHTS 7

/* Each call does this, since it may be on any thread, after any other user of the tiles. */
INLINE void amx_begin(void)
{
    static const AmxConfiguration full = {
        1, 0, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    amx_configure(&full);
}

/* The weights of a block. Each row of a tile has one word of 16 filters. */
typedef struct {
    int are_bytes, terms, steps;
    const uint8_t *left, *right;
    size_t stride, term_bytes; /* from one row to the next, and from one term to the next */
    uintptr_t upcoming;        /* what to fetch meanwhile, or 0 */
    int upcoming_lines;        /* for each step */
} AmxWeights;

/* Packed weights, with `words` for each term. A block of one vector takes that twice. */
INLINE AmxWeights amx_packed(const TilingShape *tiling, const void *packed, int words, int terms,
                             int block)
{
    const uint8_t *start = (const uint8_t *)packed;
    int right = least(2 * block + 1, (tiling->filters - 1) / AMX_ROWS);
    size_t stride = (size_t)tiling->panel * LINE_BYTES;
    size_t ahead = (size_t)(2 * block + most(tiling->panel, 2)) * terms * words * LINE_BYTES;
    return (AmxWeights){0,
                        terms,
                        words / AMX_ROWS,
                        start + 4 * filters_start(tiling, terms * words, 2 * block),
                        start + 4 * filters_start(tiling, terms * words, right),
                        stride,
                        words * stride,
                        tiling->weights_stay ? (uintptr_t)start + ahead : 0,
                        AMX_BLOCK * terms};
}

#define AMX_DOT(are_bytes, sums, inputs, weights) \
    do {                                          \
        if (are_bytes)                            \
            AMX_DOT_BYTES(sums, inputs, weights); \
        else                                      \
            AMX_DOT_BF16(sums, inputs, weights);  \
    } while (0)

/* Multiplies one line of each row by the weights that are loaded. */
INLINE void amx_multiply_line(int are_bytes, const uint8_t *inputs, size_t pitch, int has_lower)
{
    AMX_LOAD(TILE_UPPER_INPUTS, inputs, pitch);
    AMX_DOT(are_bytes, TILE_UPPER_LEFT, TILE_UPPER_INPUTS, TILE_LEFT_WEIGHTS);
    AMX_DOT(are_bytes, TILE_UPPER_RIGHT, TILE_UPPER_INPUTS, TILE_RIGHT_WEIGHTS);
    if (!has_lower)
        return;
    AMX_LOAD(TILE_LOWER_INPUTS, inputs + AMX_ROWS * pitch, pitch);
    AMX_DOT(are_bytes, TILE_LOWER_LEFT, TILE_LOWER_INPUTS, TILE_LEFT_WEIGHTS);
    AMX_DOT(are_bytes, TILE_LOWER_RIGHT, TILE_LOWER_INPUTS, TILE_RIGHT_WEIGHTS);
}

/* Small terms go first. Of floats, terms i and j meet only if i + j < terms: the other products
 * are below the last bit that so many terms hold. */
INLINE void amx_step(const WindowsShape *windows, const uint8_t *rows, const AmxWeights *weights,
                     size_t step, int has_lower)
{
    UNROLLED (later, weights->terms) {
        size_t at = (size_t)(weights->terms - 1 - later) * weights->term_bytes +
                    step * AMX_ROWS * weights->stride;
        AMX_LOAD(TILE_LEFT_WEIGHTS, weights->left + at, weights->stride);
        AMX_LOAD(TILE_RIGHT_WEIGHTS, weights->right + at, weights->stride);
        UNROLLED (i, windows->terms)
            if (windows->terms - 1 - i <= later)
                amx_multiply_line(weights->are_bytes,
                                  rows + (size_t)(windows->terms - 1 - i) * windows->term_bytes +
                                      step * LINE_BYTES,
                                  (size_t)windows->pitch, has_lower);
    }
}

/* Fills sums[32][32] for the rows from `pixel` on, of `pixels` in all. Each such call fetches its
 * share of the next block's weights, unless there are too few calls to hide that. */
INLINE void amx_block(const WindowsShape *windows, const uint8_t *rows, int pixel, int pixels,
                      const AmxWeights *weights, void *sums)
{
    const size_t stride = (size_t)2 * LINE_BYTES;
    int has_lower = pixels - pixel > AMX_ROWS, calls = ceiling(pixels, AMX_BLOCK);
    int lines = weights->upcoming && calls > 1 ? ceiling(weights->upcoming_lines, calls) : 0;
    uintptr_t upcoming =
        weights->upcoming + (size_t)(pixel / AMX_BLOCK) * weights->steps * lines * LINE_BYTES;
    AMX_ZERO(TILE_UPPER_LEFT);
    AMX_ZERO(TILE_UPPER_RIGHT);
    AMX_ZERO(TILE_LOWER_LEFT);
    AMX_ZERO(TILE_LOWER_RIGHT);
    ROLLED
    for (size_t step = 0; step < (size_t)weights->steps; step++) {
        amx_step(windows, rows + (size_t)pixel * windows->pitch, weights, step, has_lower);
        for (int line = 0; line < lines; line++, upcoming += LINE_BYTES)
            prefetch_at(upcoming);
    }
    uint8_t *upper = (uint8_t *)sums, *lower = upper + AMX_ROWS * stride;
    AMX_STORE(TILE_UPPER_LEFT, upper, stride);
    AMX_STORE(TILE_UPPER_RIGHT, upper + LINE_BYTES, stride);
    if (!has_lower)
        return;
    AMX_STORE(TILE_LOWER_LEFT, lower, stride);
    AMX_STORE(TILE_LOWER_RIGHT, lower + LINE_BYTES, stride);
}
