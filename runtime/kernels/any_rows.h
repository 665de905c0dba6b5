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

INLINE void shorten(TilingShape *tiling, int rows)
{
    tiling->rows = rows;
    tiling->vectors = tiling->short_vectors[rows - 1];
    tiling->is_short = 1;
}
