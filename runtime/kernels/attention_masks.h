/* Attention's masks, for one query and a block of keys. Its scores lie `stride` apart. */
#pragma once

#include "kernels/attention_band.h"

/* The weight of a score this far under the top is exactly 0. */
#define ATTENTION_NEGLIGIBLE (-100.0F)

/* Callers name each mask with a literal. From a loop, even an unrolled one, gcc learns too late
 * which kind it is, and keeps the code for all kinds. */
INLINE const AttentionMask *mask_at(const AttentionF32 *shape, int which)
{
    if (which < 2)
        return which == 0 ? &shape->mask_0 : &shape->mask_1;
    return which == 2 ? &shape->mask_2 : &shape->mask_3;
}

INLINE int is_window(const AttentionMask *mask)
{
    return mask->kind == ATTENTION_ENDS || mask->kind == ATTENTION_STARTS;
}

/* The keys that a window hides, counted from the block's first. */
INLINE KeyBlock keys_outside(const AttentionF32 *shape, const QueryBand *band, int which, int row,
                             KeyBlock block)
{
    const AttentionMask *mask = mask_at(shape, which);
    int edge = ((const int32_t *)band->masks[which])[query_start(shape, &mask->strides, band, row)];
    edge = most(least(edge, shape->keys) + mask->shift, block.first);
    edge = least(edge - block.first, block.count);
    return mask->kind == ATTENTION_ENDS ? (KeyBlock){edge, block.count - edge}
                                        : (KeyBlock){0, edge};
}

/* Most of a causal mask changes nothing, which is quicker to see than to apply across a tile. */
INLINE void add_to_scores(const float *from, ptrdiff_t step, float *scores, ptrdiff_t stride,
                          int count)
{
    int changes = 0;
    if (stride > 1) {
#pragma omp simd reduction(| : changes)
        for (int i = 0; i < count; i++)
            changes |= from[i * step] != 0;
        if (!changes)
            return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        scores[i * stride] += from[i * step];
}

INLINE void replace_scores(const AttentionMask *mask, const uint8_t *from, float *scores,
                           ptrdiff_t stride, int count)
{
    ptrdiff_t step = mask->strides.column;
    int hides = mask->kind == ATTENTION_HIDES, changes = 0;
    float fill = mask->fill;
#pragma omp simd reduction(| : changes)
    for (int i = 0; i < count; i++)
        changes |= (from[i * step] != 0) == hides;
    if (!changes)
        return;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        float score = scores[i * stride];
        scores[i * stride] = (from[i * step] != 0) == hides ? fill : score;
    }
}

INLINE void apply_mask(const AttentionF32 *shape, const QueryBand *band, int which, int row,
                       KeyBlock block, float *scores, ptrdiff_t stride)
{
    const AttentionMask *mask = mask_at(shape, which);
    ptrdiff_t at = query_start(shape, &mask->strides, band, row) +
                   (ptrdiff_t)block.first * mask->strides.column;
    if (mask->kind == ATTENTION_ADDS) {
        add_to_scores((const float *)band->masks[which] + at, mask->strides.column, scores, stride,
                      block.count);
    } else if (is_window(mask)) {
        KeyBlock hidden = keys_outside(shape, band, which, row, block);
        for (int i = 0; i < hidden.count; i++)
            scores[(hidden.first + i) * stride] = -INFINITY;
    } else if (mask->kind != ATTENTION_UNMASKED) {
        replace_scores(mask, (const uint8_t *)band->masks[which] + at, scores, stride, block.count);
    }
}

INLINE void mask_row(const AttentionF32 *shape, const QueryBand *band, int row, KeyBlock block,
                     float *scores)
{
    apply_mask(shape, band, 0, row, block, scores, 1);
    apply_mask(shape, band, 1, row, block, scores, 1);
    apply_mask(shape, band, 2, row, block, scores, 1);
    apply_mask(shape, band, 3, row, block, scores, 1);
}

INLINE int is_outside(const AttentionF32 *shape, const QueryBand *band, int which, int row,
                      KeyBlock block)
{
    return is_window(mask_at(shape, which)) &&
           keys_outside(shape, band, which, row, block).count == block.count;
}

/* Whether every weight would be 0, given that no score is above `highest` before the masks. */
INLINE int is_hidden_from(const AttentionF32 *shape, const QueryBand *band, int row, KeyBlock block,
                          float highest)
{
    if (is_outside(shape, band, 0, row, block) || is_outside(shape, band, 1, row, block) ||
        is_outside(shape, band, 2, row, block) || is_outside(shape, band, 3, row, block))
        return 1;
    float *scores = band->scores, top = band->tops[row];
    fill_floats(scores, block.count, highest);
    mask_row(shape, band, row, block, scores);
    int counts = 0;
#pragma omp simd reduction(| : counts)
    for (int i = 0; i < block.count; i++)
        counts |= !(scores[i] - top < ATTENTION_NEGLIGIBLE);
    return !counts;
}
