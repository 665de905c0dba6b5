#include "pass/shrink/multiply.h"

#include "base/integer.h"
#include "base/wide.h"

/* Their sums fill the registers of AVX2. */
enum { TILE_ROWS = 6 };

/* A short tile computes its last row several times. */
WIDE static void multiply_tile(const Matrix *x, int64_t first, const Lanes *strip, Lanes *sums)
{
    const float *rows[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++)
        rows[r] = x->first + smaller(first + r, x->rows - 1) * x->row_step;
    Lanes tile[TILE_ROWS] = {0};
    for (int64_t k = 0, at = 0; k < x->depth; k++, at += x->step) {
#pragma GCC unroll 6
        for (int r = 0; r < TILE_ROWS; r++) {
            float value = rows[r][at];
            FOR_LANES (i)
                tile[r].of[i] += value * strip[k].of[i];
        }
    }
    for (int r = 0; r < smaller(TILE_ROWS, x->rows - first); r++)
        sums[first + r] = tile[r];
}

void multiply_strip(Matrix x, const Lanes *strip, Lanes *sums)
{
    for (int64_t first = 0; first < x.rows; first += TILE_ROWS)
        multiply_tile(&x, first, strip, sums);
}
