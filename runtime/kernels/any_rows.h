/* A product with a constant matrix, for calls of any number of rows. Tiles of `rows` and `rows - 1`
 * cover most numbers exactly. What they would leave goes to a short tile, which is wider.
 *
 *   with tiles of 6 rows:   2 = short 2     7 = 6 + short 1     11 = 6 + 5     14 = 6 + 6 + short 2
 */
#pragma once

#include "shapes/tiling.h"
#include "simd/compiler.h"

/* How many of `rows` a short tile takes next, or 0. Weights that come from memory are read only
 * once, since a second pass would cost more than a tall tile's spare rows. */
INLINE int short_rows(const TilingShape *tiling, int rows)
{
    int is_covered = rows >= ceiling(rows, tiling->rows) * (tiling->rows - 1);
    if (is_covered || (tiling->weights_stay && rows > SHORT_TILES))
        return 0;
    return least(rows % tiling->rows, SHORT_TILES);
}

/* The vectors of the short tile for these rows, or 0. clang may merge several calls into one with a
 * variable, and if that were an index, it would no longer take any of the shape for constant. */
INLINE int short_width(const TilingShape *tiling, int rows)
{
    const int *widths = tiling->short_vectors;
    return (rows == 1) * widths[0] + (rows == 2) * widths[1] + (rows == 3) * widths[2] +
           (rows == 4) * widths[3];
}

INLINE void shorten(TilingShape *tiling, int rows)
{
    tiling->rows = rows;
    tiling->vectors = short_width(tiling, rows);
    tiling->is_short = 1;
}
