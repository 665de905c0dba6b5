/* Attention for many queries. Each has a lane, so the softmax never works across a vector, and both
 * products broadcast the keys and values, which therefore need no transposing. */
#pragma once

#include "kernels/attention_lanes.h"
#include "kernels/attention_masks.h"
#include "simd/products.h"

/* sums[rows][vectors] = the sum over i of scalars[row * across + i * along] * lanes[i][vectors] */
INLINE void multiply_lanes(VecF32 *sums, int rows, int vectors, const float *scalars, size_t across,
                           size_t along, const float *lanes, int count)
{
    vacate_registers();
    UNROLLED (i, rows * vectors)
        sums[i] = f32_splat(0);
    UNROLL_TWICE
    for (int i = 0; i < count; i++, scalars += along, lanes += (size_t)vectors * LANES) {
        OPAQUE(scalars);
        BASE_ADDRESS(lanes);
        VecF32 column[ATTENTION_VECTORS];
        UNROLLED (v, vectors)
            column[v] = f32_load(lanes + (size_t)v * LANES, LANES);
        const float *inputs[MAX_TILE_ROWS];
        UNROLLED (row, rows)
            inputs[row] = scalars + row * across;
        f32_tile_step(sums, rows, vectors, inputs, 0, column);
    }
}

INLINE void prefetch_floats(const float *from, int count)
{
    for (size_t byte = 0; byte < count * sizeof *from; byte += 64)
        prefetch_at((uintptr_t)from + byte);
}

/* Takes one key and its value off the next block. No processor foresees rows so far apart. */
INLINE void prefetch_key(const AttentionF32 *shape, const QueryBand *band, KeyBlock *ahead)
{
    prefetch_floats(band->key + (ptrdiff_t)ahead->first * shape->key.row,
                    shape->key.column == 1 ? shape->depth : 0);
    prefetch_floats(band->value + (ptrdiff_t)ahead->first * shape->value.row,
                    shape->value.column == 1 ? shape->channels : 0);
    ahead->first++;
    ahead->count--;
}

INLINE void score_tile(const AttentionF32 *shape, const QueryBand *band, int row, int vectors,
                       int step, int keys, KeyBlock *ahead)
{
    ROLLED
    for (size_t key = 0; key < (size_t)keys; key += step) {
        if (vectors > 1 && ahead->count > 0)
            prefetch_key(shape, band, ahead);
        VecF32 sums[MAX_TILE];
        multiply_lanes(sums, step, vectors, band->keys + key * shape->depth, (size_t)shape->depth,
                       1, band->queries + (size_t)row * shape->depth, shape->depth);
        UNROLLED (i, step * vectors)
            f32_store(band->scores + (key * vectors + i) * LANES, sums[i], LANES);
    }
}

INLINE void mask_tile(const AttentionF32 *shape, const QueryBand *band, int which, int row,
                      int width, KeyBlock block)
{
    const AttentionMask *mask = mask_at(shape, which);
    int is_shared = mask->strides.row == 0 && (mask->strides.head == 0 || shape->sharers == 1);
    if (mask->kind != ATTENTION_ADDS || !is_shared) {
        for (int lane = 0; lane < least(width, band->rows - row); lane++)
            apply_mask(shape, band, which, row + lane, block, band->scores + lane, width);
        return;
    }
    const float *from =
        (const float *)band->masks[which] + query_start(shape, &mask->strides, band, row);
    for (ptrdiff_t key = 0; key < block.count; key++) {
        float term = from[(block.first + key) * mask->strides.column];
        if (term == 0)
            continue;
        UNROLLED (v, width / LANES) {
            float *to = band->scores + key * width + (size_t)v * LANES;
            f32_store(to, f32_load(to, LANES) + term, LANES);
        }
    }
}

INLINE VecF32 top_of_lanes(VecF32 before, const float *scores, size_t width, size_t keys)
{
    VecF32 tops[KEYS_AT_ONCE];
    UNROLLED (i, KEYS_AT_ONCE)
        tops[i] = before;
    for (size_t key = 0; key < keys; key += KEYS_AT_ONCE)
        UNROLLED (i, KEYS_AT_ONCE)
            tops[i] = f32_at_least(tops[i], f32_load(scores + (key + i) * width, LANES));
    UNROLLED (i, KEYS_AT_ONCE - 1)
        tops[0] = f32_at_least(tops[0], tops[i + 1]);
    return tops[0];
}

/* Turns a vector of rows' scores into weights, and returns what the earlier ones shrink by. All of
 * a row's weights come to 1 at most, so that no sum of weighted values can overflow. */
INLINE VecF32 weigh_lanes(const AttentionF32 *shape, const QueryBand *band, int row, float *scores,
                          size_t width, size_t keys)
{
    int halvings = 32 - __builtin_clz((unsigned)shape->keys);
    for (; keys % KEYS_AT_ONCE; keys++)
        f32_store(scores + keys * width, f32_splat(-INFINITY), LANES);
    VecF32 before = f32_load(band->tops + row, LANES), added = f32_splat(0), x[KEYS_AT_ONCE];
    VecF32 top = top_of_lanes(before, scores, width, keys);
    for (size_t key = 0; key < keys; key += KEYS_AT_ONCE) {
        UNROLLED (i, KEYS_AT_ONCE)
            x[i] = f32_load(scores + (key + i) * width, LANES) - top;
        weights_of(x, KEYS_AT_ONCE, halvings);
        UNROLLED (i, KEYS_AT_ONCE) {
            f32_store(scores + (key + i) * width, x[i], LANES);
            added += x[i];
        }
    }
    VecF32 kept = weight_of(before - top);
    f32_store(band->tops + row, top, LANES);
    f32_store(band->totals + row, f32_fma(f32_load(band->totals + row, LANES), kept, added), LANES);
    return kept;
}

INLINE void attend_tile(const AttentionF32 *shape, const QueryBand *band, int row, int vectors,
                        KeyBlock block, KeyBlock *ahead)
{
    int width = vectors * LANES, step = vectors > 1 ? shape->step : ATTENTION_STEP;
    score_tile(shape, band, row, vectors, step, block.count, ahead);
    cap_scores(shape, band->scores, block.count * width);
    mask_tile(shape, band, 0, row, width, block);
    mask_tile(shape, band, 1, row, width, block);
    mask_tile(shape, band, 2, row, width, block);
    mask_tile(shape, band, 3, row, width, block);
    VecF32 kept[ATTENTION_VECTORS];
    ROLLED
    for (int v = 0; v < vectors; v++)
        kept[v] = weigh_lanes(shape, band, row + v * LANES, band->scores + (size_t)v * LANES,
                              (size_t)width, (size_t)block.count);
    float *means = band->means + (size_t)row * padded_channels(shape);
    ROLLED
    for (size_t channel = 0; channel < (size_t)shape->channels; channel += step) {
        VecF32 sums[MAX_TILE];
        multiply_lanes(sums, step, vectors, band->values + channel, 1,
                       (size_t)padded_channels(shape), band->scores, block.count);
        UNROLLED (i, step * vectors) {
            float *to = means + (channel * vectors + i) * LANES;
            f32_store(to, f32_fma(f32_load(to, LANES), kept[i % vectors], sums[i]), LANES);
        }
    }
}

/* Rows that lie far apart would share a few sets of the cache. */
INLINE void copy_block(float *to, int padded, const float *from, const HeadStrides *strides,
                       int columns, KeyBlock block)
{
    from += (ptrdiff_t)block.first * strides->row;
    int whole = strides->column == 1 ? columns - columns % LANES : 0;
    for (int key = 0; key < block.count; key++, to += padded, from += strides->row) {
        UNROLL_TWICE
        for (int i = 0; i < whole; i += LANES)
            f32_store(to + i, f32_load(from + i, LANES), LANES);
        for (ptrdiff_t i = whole; i < columns; i++)
            to[i] = from[i * strides->column];
        for (int i = columns; i < padded; i++)
            to[i] = 0;
    }
}

/* As integers, magnitudes keep their order, and NaN is the greatest. */
INLINE float greatest_magnitude(const float *from, int count)
{
    int32_t greatest = 0;
#pragma omp simd reduction(max : greatest)
    for (int i = 0; i < count; i++) {
        int32_t bits;
        memcpy(&bits, from + i, sizeof bits);
        greatest = most(greatest, bits & INT32_MAX);
    }
    float magnitude;
    memcpy(&magnitude, &greatest, sizeof magnitude);
    return magnitude;
}

/* A quick test that spares most blocks the search for their greatest magnitudes. */
INLINE int hides_any_tile(const AttentionF32 *shape, const QueryBand *band, KeyBlock block)
{
    for (int row = 0; row < band->rows; row += tile_width(band, row))
        if (is_hidden_from(shape, band, least(row + tile_width(band, row), band->rows) - 1, block,
                           0))
            return 1;
    return 0;
}

/* No score of the block is above this, before the masks. `query_size` is negative until known. */
INLINE float highest_score(const AttentionF32 *shape, const QueryBand *band, KeyBlock block,
                           float *query_size)
{
    int depth = shape->depth;
    if (*query_size < 0)
        *query_size = greatest_magnitude(band->queries, ceiling(band->rows, LANES) * LANES * depth);
    float highest =
        greatest_magnitude(band->keys, block.count * depth) * *query_size * 1.01F * (float)depth;
    return shape->cap != 0 && highest < INFINITY ? fabsf(shape->cap) : highest;
}

/* A tile skips a block only where that changes no bit: all its weights are 0, and no value is
 * infinite or NaN. So results do not depend on which rows a thread gets. */
INLINE void attend_block(const AttentionF32 *shape, const QueryBand *band, KeyBlock block,
                         float *query_size)
{
    int depth = shape->depth, channels = padded_channels(shape);
    copy_block(band->keys, depth, band->key, &shape->key, depth, block);
    fill_floats(band->keys + (size_t)block.count * depth,
                (-block.count & (ATTENTION_STEP - 1)) * depth, 0);
    copy_block(band->values, channels, band->value, &shape->value, shape->channels, block);
    int may_skip = shape->mask_0.kind != ATTENTION_UNMASKED && shape->keys > shape->block &&
                   shape->queries > LANES && hides_any_tile(shape, band, block) &&
                   greatest_magnitude(band->values, block.count * channels) < INFINITY;
    float highest = may_skip ? highest_score(shape, band, block, query_size) : 0;
    int end = block.first + block.count;
    KeyBlock ahead = {end, least(shape->block, shape->keys - end)};
    for (int row = 0; row < band->rows; row += tile_width(band, row)) {
        int unseen = least(row + tile_width(band, row), band->rows);
        while (may_skip && unseen > row && is_hidden_from(shape, band, unseen - 1, block, highest))
            unseen--;
        if (unseen == row)
            continue;
        if (shape->band >= WIDE_QUERIES && tile_width(band, row) == WIDE_QUERIES)
            attend_tile(shape, band, row, ATTENTION_VECTORS, block, &ahead);
        else
            attend_tile(shape, band, row, 1, block, &ahead);
    }
}

INLINE void attend_by_tile(const AttentionF32 *shape, const QueryBand *band)
{
    clear_band(shape, band, ceiling(band->rows, LANES) * LANES);
    for (int row = 0; row < band->rows; row += LANES)
        load_queries(shape, band, row);
    float query_size = -1;
    for (int key = 0; key < shape->keys; key += shape->block)
        attend_block(shape, band, (KeyBlock){key, least(shape->block, shape->keys - key)},
                     &query_size);
    for (int row = 0; row < band->rows; row += LANES)
        store_results(shape, band, row);
}
