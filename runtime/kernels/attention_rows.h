/* Attention for too few queries to fill a vector, as when a language model makes one token. Keys
 * and values are read where they lie, and a block of them serves all the heads that share it. */
#pragma once

#include "kernels/across_lanes.h"
#include "kernels/attention_masks.h"

INLINE float *scores_of_row(const AttentionF32 *shape, const QueryBand *band, int row)
{
    return band->scores +
           (size_t)row * (ATTENTION_ROW_BLOCKS * shape->block + WEIGHTS_AT_ONCE * (int)LANES);
}

/* Spare columns repeat the last key. */
INLINE void score_rows(const AttentionF32 *shape, const QueryBand *band, KeyBlock block)
{
    const float *keys = band->key + (ptrdiff_t)block.first * shape->key.row;
    int whole = shape->depth - shape->depth % LANES;
    ROLLED
    for (int key = 0; key < block.count; key += ROW_VECTORS) {
        const float *columns[ROW_VECTORS];
        UNROLLED (i, ROW_VECTORS)
            columns[i] = keys + (ptrdiff_t)least(key + i, block.count - 1) * shape->key.row;
        ROLLED
        for (int row = 0; row < band->rows; row++) {
            const float *query = band->queries + (size_t)row * shape->depth;
            VecF32 sums[ROW_VECTORS];
            UNROLLED (i, ROW_VECTORS)
                sums[i] = f32_splat(0);
            UNROLL_TWICE
            for (int at = 0; at < whole; at += LANES)
                add_dot_terms(sums, query, columns, at, LANES);
            if (whole < shape->depth)
                add_dot_terms(sums, query, columns, whole, shape->depth - whole);
            gather_totals(sums);
            UNROLLED (i, ceiling(ROW_VECTORS, LANES))
                f32_store(scores_of_row(shape, band, row) + key + (size_t)i * LANES, sums[i],
                          ROW_VECTORS);
        }
    }
}

/* Turns the scores into their shares of all the weight so far. Returns the share that is left for
 * the earlier keys. */
INLINE float weigh_row(const QueryBand *band, int row, float *scores, int keys)
{
    float before = band->tops[row];
    VecF32 tops = f32_splat(before), added = f32_splat(0), x[WEIGHTS_AT_ONCE];
    UNROLLED (i, WEIGHTS_AT_ONCE)
        f32_store(scores + keys + (size_t)i * LANES, f32_splat(-INFINITY), LANES);
    for (int key = 0; key < keys; key += LANES)
        tops = f32_at_least(tops, f32_load(scores + key, LANES));
    UNROLLED (step, __builtin_ctz(LANES))
        tops = f32_at_least(tops, swap_lanes(tops, lane_numbers(), 1 << step));
    tops = f32_splat(tops[0]);
    for (int key = 0; key < keys; key += WEIGHTS_AT_ONCE * (int)LANES) {
        UNROLLED (i, WEIGHTS_AT_ONCE)
            x[i] = f32_load(scores + key + (size_t)i * LANES, LANES) - tops;
        weights_of(x, WEIGHTS_AT_ONCE);
        UNROLLED (i, WEIGHTS_AT_ONCE) {
            f32_store(scores + key + (size_t)i * LANES, x[i], LANES);
            added += x[i];
        }
    }
    float earlier = band->totals[row];
    if (earlier > 0)
        earlier *= weight_of(before - tops)[0];
    float total = earlier + f32_sum_lanes(added);
    band->tops[row] = tops[0];
    band->totals[row] = total;
    total = total > 1 ? total : 1;
    for (int key = 0; key < keys; key += LANES)
        f32_store(scores + key, f32_load(scores + key, LANES) * (1 / total), LANES);
    return earlier / total;
}

/* For ROW_VECTORS vectors of channels at most. */
INLINE void mix_values(const AttentionF32 *shape, const float *shares, const float *values,
                       int keys, float kept, float *means, int channels)
{
    VecF32 sums[ROW_VECTORS];
    int vectors = ceiling(channels, LANES);
    UNROLLED (v, vectors)
        sums[v] = f32_splat(0);
    ROLLED
    for (int key = 0; key < keys; key++, values += shape->value.row)
        UNROLLED (v, vectors)
            sums[v] = f32_fma(f32_splat(shares[key]),
                              f32_load(values + (size_t)v * LANES, channels - v * LANES), sums[v]);
    UNROLLED (v, vectors) {
        float *to = means + (size_t)v * LANES;
        int count = channels - v * LANES;
        f32_store(to, f32_fma(f32_load(to, count), f32_splat(kept), sums[v]), count);
    }
}

INLINE void mix_row(const AttentionF32 *shape, const QueryBand *band, int row, const float *shares,
                    KeyBlock block, float kept)
{
    enum { WIDE = ROW_VECTORS * (int)LANES };
    const float *values = band->value + (ptrdiff_t)block.first * shape->value.row;
    float *means = band->means + (size_t)row * padded_channels(shape);
    int rest = shape->channels % WIDE, whole = shape->channels - rest;
    for (int at = 0; at < whole; at += WIDE)
        mix_values(shape, shares, values + at, block.count, kept, means + at, WIDE);
    if (rest)
        mix_values(shape, shares, values + whole, block.count, kept, means + whole, rest);
}

/* All rows take a few keys or values before the next, while those are in the nearest cache. */
INLINE void attend_rows(const AttentionF32 *shape, const QueryBand *band, KeyBlock block)
{
    enum { NEAR_VALUES = 32 };
    float kept[LANES];
    score_rows(shape, band, block);
    for (int row = 0; row < band->rows; row++) {
        float *scores = scores_of_row(shape, band, row);
        cap_scores(shape, scores, block.count);
        mask_row(shape, band, row, block, scores);
        kept[row] = weigh_row(band, row, scores, block.count);
    }
    for (int key = 0; key < block.count; key += NEAR_VALUES) {
        KeyBlock part = {block.first + key, least(block.count - key, NEAR_VALUES)};
        for (int row = 0; row < band->rows; row++)
            mix_row(shape, band, row, scores_of_row(shape, band, row) + key, part,
                    key ? 1 : kept[row]);
    }
}

INLINE void attend_by_row(const AttentionF32 *shape, const QueryBand *band)
{
    clear_band(shape, band, band->rows);
    for (int row = 0; row < band->rows; row++) {
        const float *from = band->query + query_start(shape, &shape->query, band, row);
        float *to = band->queries + (size_t)row * shape->depth;
        for (int i = 0; i < shape->depth; i += LANES)
            f32_store(to + i, f32_load(from + i, shape->depth - i) * shape->scale,
                      shape->depth - i);
    }
    int block = ATTENTION_ROW_BLOCKS * shape->block;
    for (int key = 0; key < shape->keys; key += block)
        attend_rows(shape, band, (KeyBlock){key, least(block, shape->keys - key)});
    for (int row = 0; row < band->rows; row++)
        memcpy(band->output + query_start(shape, &shape->output, band, row),
               band->means + (size_t)row * padded_channels(shape), shape->channels * sizeof(float));
}
