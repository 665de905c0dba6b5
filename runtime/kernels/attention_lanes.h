/* Moves a band's queries into the lanes of its tiles, and their results out again. */
#pragma once

#include "kernels/across_lanes.h"
#include "kernels/attention_band.h"

enum { WIDE_QUERIES = ATTENTION_VECTORS * (int)LANES };

/* Of the tile that has this row. Wide ones come first, and are full but for part of one vector. */
INLINE int tile_width(const QueryBand *band, int row)
{
    return band->rows - (row - row % WIDE_QUERIES) > WIDE_QUERIES - (int)LANES ? WIDE_QUERIES
                                                                               : (int)LANES;
}

/* Where a row's first element lies, among tiles with `length` elements to a row. */
INLINE size_t lane_start(const QueryBand *band, int row, int length)
{
    int lane = tile_width(band, row) == LANES ? 0 : row % WIDE_QUERIES;
    return (size_t)(row - lane) * length + lane;
}

/* For a vector of rows. Spare lanes repeat the last. */
INLINE void load_queries(const AttentionF32 *shape, const QueryBand *band, int row)
{
    const float *from[LANES];
    for (int lane = 0; lane < LANES; lane++)
        from[lane] = band->query +
                     query_start(shape, &shape->query, band, least(row + lane, band->rows - 1));
    float *to = band->queries + lane_start(band, row, shape->depth);
    size_t width = (size_t)tile_width(band, row);
    for (int at = 0; at < shape->depth; at += LANES) {
        int count = shape->depth % LANES ? shape->depth - at : LANES;
        VecF32 x[LANES];
        UNROLLED (lane, LANES)
            x[lane] = f32_load(from[lane] + at, count) * shape->scale;
        transpose_square(x);
        UNROLLED (i, LANES)
            if (i < count)
                f32_store(to + (at + i) * width, x[i], LANES);
    }
}

INLINE void store_part(float *to, VecF32 x, int count, int tail)
{
    if (count >= LANES)
        f32_store(to, x, LANES);
    else
        f32_store(to, x, tail);
}

INLINE void store_results(const AttentionF32 *shape, const QueryBand *band, int row)
{
    float *to[LANES];
    for (int lane = 0; lane < LANES; lane++)
        to[lane] = band->output +
                   query_start(shape, &shape->output, band, least(row + lane, band->rows - 1));
    const float *from = band->means + lane_start(band, row, padded_channels(shape));
    size_t width = (size_t)tile_width(band, row);
    int tail = shape->channels % LANES;
    VecF32 scale = 1 / f32_load(band->totals + row, LANES);
    for (int at = 0; at < shape->channels; at += LANES) {
        int count = tail ? shape->channels - at : LANES;
        VecF32 x[LANES];
        UNROLLED (i, LANES)
            x[i] = f32_load(from + (at + least(i, count - 1)) * width, LANES) * scale;
        transpose_square(x);
        /* Backwards, so that the last row overwrites the spare lanes. */
        UNROLLED (i, LANES)
            store_part(to[LANES - 1 - i] + at, x[LANES - 1 - i], count, tail);
    }
}
