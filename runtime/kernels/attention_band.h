/* A band is some of the queries that share one head of keys. It meets the keys a block at a time.
 * Each of its rows keeps its greatest score so far, the total of its weights beside that score, and
 * the weighted sum of the values. That is their mean once it is divided by the total. */
#pragma once

#include <float.h>

#include "kernels/math.h"
#include "shapes/attention_f32.h"
#include "simd/vector.h"

typedef struct {
    const float *query, *key, *value; /* the last two at the band's own head */
    const void *masks[ATTENTION_MASKS];
    float *output;
    int batch, group, first, rows;

    /* In scratch. Rows lie side by side in tiles, as [depth][width] and [channels][width]. */
    float *queries, *means, *tops, *totals;
    float *keys, *values, *scores;
} QueryBand;

typedef struct {
    int first, count;
} KeyBlock;

INLINE int padded_channels(const AttentionF32 *shape)
{
    return ceiling(shape->channels, ATTENTION_STEP) * ATTENTION_STEP;
}

INLINE void divide_scratch(const AttentionF32 *shape, QueryBand *band, float *scratch)
{
    size_t rows = (size_t)shape->band, keys = (size_t)shape->block;
    band->queries = scratch;
    band->means = band->queries + rows * shape->depth;
    band->tops = band->means + rows * padded_channels(shape);
    band->totals = band->tops + rows;
    band->keys = band->totals + rows;
    band->values = band->keys + keys * shape->depth;
    band->scores = band->values + keys * padded_channels(shape);
}

/* Where a row of the band starts in a tensor. The heads of one query are neighbours. */
INLINE ptrdiff_t query_start(const AttentionF32 *shape, const HeadStrides *strides,
                             const QueryBand *band, int row)
{
    unsigned at = (unsigned)(band->first + row), sharers = (unsigned)shape->sharers;
    ptrdiff_t head = (ptrdiff_t)band->group * sharers + at % sharers;
    return strides->offset + (ptrdiff_t)band->batch * strides->batch + head * strides->head +
           (ptrdiff_t)(at / sharers) * strides->row;
}

INLINE void fill_floats(float *to, int count, float value)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        to[i] = value;
}

/* The least float, and not minus infinity, is a top that any score can be taken from. */
INLINE void clear_band(const AttentionF32 *shape, const QueryBand *band, int rows)
{
    fill_floats(band->means, rows * padded_channels(shape), 0);
    fill_floats(band->tops, rows, -FLT_MAX);
    fill_floats(band->totals, rows, 0);
}

INLINE void cap_scores(const AttentionF32 *shape, float *scores, int count)
{
    if (shape->cap == 0)
        return;
#pragma omp simd
    for (int i = 0; i < count; i++)
        scores[i] = inline_tanh(scores[i]) * shape->cap;
}

/* Mends the results of rows whose softmax is NaN. Even weights of 0 make NaN of a value that is not
 * finite. */
INLINE void end_band(const AttentionF32 *shape, const QueryBand *band)
{
    for (int row = 0; row < band->rows; row++) {
        if (band->totals[row] > 0)
            continue;
        int is_zeroed = shape->keys == 0 || shape->zeroes == ATTENTION_ZEROES_NAN ||
                        (shape->zeroes == ATTENTION_ZEROES_HIDDEN && band->totals[row] == 0);
        float *to = band->output + query_start(shape, &shape->output, band, row);
        fill_floats(to, shape->channels, is_zeroed ? 0 : NAN);
        for (ptrdiff_t key = 0; is_zeroed && key < shape->keys; key++) {
#pragma omp simd
            for (ptrdiff_t i = 0; i < shape->channels; i++)
                to[i] += 0 * band->value[key * shape->value.row + i * shape->value.column];
        }
    }
}

/* The keys of a tile that are weighed together. AVX-512 has the registers for more. */
enum { KEYS_AT_ONCE = LANES >= 16 ? (int)ATTENTION_STEP : (int)WEIGHTS_AT_ONCE };

/* exp(x) / 2^halvings, for up to KEYS_AT_ONCE vectors that are 0 or less. They take each step
 * together, since every step waits for the one before. At the lowest, the power of two has no bit
 * set. The polynomial is a minimax fit of 2^r. */
INLINE void weights_of(VecF32 *x, int count, int halvings)
{
    static const float terms[] = {9.671576321e-3F, 5.550734699e-2F, 2.402224094e-1F,
                                  6.931470037e-1F, 1};
    const float exponent = (float)(127 - halvings);
    const VecF32 rounder = f32_splat(0x1.8p23F + exponent), log2_e = f32_splat(1.44269504F);
    VecF32 shifted[KEYS_AT_ONCE], r[KEYS_AT_ONCE];
    UNROLLED (i, count) {
        r[i] = f32_at_least(x[i], f32_splat(-0.693F * exponent));
        shifted[i] = f32_fma(r[i], log2_e, rounder);
    }
    UNROLLED (i, count) {
        r[i] = f32_fma(r[i], log2_e, rounder - shifted[i]);
        x[i] = f32_splat(1.326464582e-3F);
    }
    UNROLLED (term, sizeof terms / sizeof *terms)
        UNROLLED (i, count)
            x[i] = f32_fma(x[i], r[i], f32_splat(terms[term]));
    UNROLLED (i, count)
        x[i] *= (VecF32)((VecU32)shifted[i] << 23);
}

INLINE VecF32 weight_of(VecF32 x)
{
    weights_of(&x, 1, 0);
    return x;
}
