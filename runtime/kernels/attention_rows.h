/* Attention for too few queries to fill a vector, as when a language model makes one token. Keys
 * and values are read where they lie, and a block of them serves all the heads that share it.
 * They come from memory, which gives most to several streams, so parts of a block go side by side.
 */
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
    int whole = shape->depth - shape->depth % LANES, part = ceiling(block.count, ROW_VECTORS);
    ROLLED
    for (int key = 0; key < part; key++) {
        const float *columns[ROW_VECTORS];
        UNROLLED (i, ROW_VECTORS)
            columns[i] = keys + (ptrdiff_t)least(key + i * part, block.count - 1) * shape->key.row;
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
            UNROLLED (i, ROW_VECTORS)
                scores_of_row(shape, band, row)[key + i * part] = sums[i / LANES][i % LANES];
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
        tops = f32_at_least(tops, swap_lanes(tops, 1 << step));
    tops = f32_splat(tops[0]);
    for (int key = 0; key < keys; key += WEIGHTS_AT_ONCE * (int)LANES) {
        UNROLLED (i, WEIGHTS_AT_ONCE)
            x[i] = f32_load(scores + key + (size_t)i * LANES, LANES) - tops;
        weights_of(x, WEIGHTS_AT_ONCE, 0);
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

/* `count` keys from `first` on, and as many in each further stream. */
typedef struct {
    int first, count, streams, apart;
} KeyRuns;

/* For ROW_VECTORS vectors of channels at most. */
INLINE void mix_values(const AttentionF32 *shape, const float *shares, const float *values,
                       KeyRuns runs, float kept, float *means, int channels)
{
    VecF32 sums[ROW_VECTORS];
    int vectors = ceiling(channels, LANES);
    UNROLLED (v, vectors)
        sums[v] = f32_splat(0);
    ROLLED
    for (int at = runs.first; at < runs.first + runs.count; at++)
        UNROLLED (stream, runs.streams) {
            int key = at + stream * runs.apart;
            const float *value = values + (ptrdiff_t)key * shape->value.row;
            UNROLLED (v, vectors)
                sums[v] =
                    f32_fma(f32_splat(shares[key]),
                            f32_load(value + (size_t)v * LANES, channels - v * LANES), sums[v]);
        }
    UNROLLED (v, vectors) {
        float *to = means + (size_t)v * LANES;
        int count = channels - v * LANES;
        f32_store(to, f32_fma(f32_load(to, count), f32_splat(kept), sums[v]), count);
    }
}

INLINE void mix_row(const AttentionF32 *shape, const QueryBand *band, int row, KeyBlock block,
                    KeyRuns runs, float kept)
{
    enum { WIDE = ROW_VECTORS * (int)LANES };
    const float *shares = scores_of_row(shape, band, row);
    const float *values = band->value + (ptrdiff_t)block.first * shape->value.row;
    float *means = band->means + (size_t)row * padded_channels(shape);
    int rest = shape->channels % WIDE, whole = shape->channels - rest;
    for (int at = 0; at < whole; at += WIDE)
        mix_values(shape, shares, values + at, runs, kept, means + at, WIDE);
    if (rest)
        mix_values(shape, shares, values + whole, runs, kept, means + whole, rest);
}

/* All rows take a few keys or values before the next, while those are in the nearest cache. */
INLINE void attend_rows(const AttentionF32 *shape, const QueryBand *band, KeyBlock block)
{
    enum { STREAMS = 4, NEAR_VALUES = 4 };
    const int part = block.count / STREAMS;
    const KeyRuns rest = {part * STREAMS, block.count % STREAMS, 1, 0};
    score_rows(shape, band, block);
    for (int row = 0; row < band->rows; row++) {
        float *scores = scores_of_row(shape, band, row);
        cap_scores(shape, scores, block.count);
        mask_row(shape, band, row, block, scores);
        mix_row(shape, band, row, block, rest, weigh_row(band, row, scores, block.count));
    }
    for (int key = 0; key < part; key += NEAR_VALUES) {
        KeyRuns runs = {key, least(part - key, NEAR_VALUES), STREAMS, part};
        for (int row = 0; row < band->rows; row++)
            mix_row(shape, band, row, block, runs, 1);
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
