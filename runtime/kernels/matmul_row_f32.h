/* One row of a product of two tensors, which reads the right operand once, where it lies. */
#pragma once

#include "kernels/across_lanes.h"
#include "kernels/matmul_f32.h"

INLINE void finish_row_f32(const MatmulF32 *shape, VecF32 sum, float *output, int column, int count)
{
    finish_f32(&shape->finish, sum * shape->scale, NULL, output, 0, column, count);
}

/* sums[vectors] += left[k] * right[k][columns], for k from `first` to `last` - 1. */
INLINE void add_scaled_rows(const MatmulF32 *shape, VecF32 *sums, int vectors, int columns,
                            const float *left, const float *right, int first, int last)
{
    ROLLED
    for (ptrdiff_t k = first; k < last; k++) {
        VecF32 x = f32_splat(left[k]);
        const float *from = right + k * shape->right.row;
        UNROLLED (v, vectors)
            sums[v] = f32_fma(x, f32_load(from + (size_t)v * LANES, columns - v * LANES), sums[v]);
    }
}

/* `columns` results from `column` on. Only the last of the vectors may be partly filled. */
INLINE void sum_scaled_rows(const MatmulF32 *shape, const float *left, const float *right,
                            float *output, int column, int vectors, int columns)
{
    VecF32 sums[ROW_VECTORS];
    UNROLLED (v, vectors)
        sums[v] = f32_splat(0);
    if (shape->depth <= SHORT_PRODUCT) {
        add_scaled_rows(shape, sums, vectors, columns, left, right + column, 0, shape->depth);
    } else {
        VecF32 room[ROW_VECTORS][SUM_LEVELS];
        LongSum sum = long_sum_begin(room, vectors, PRODUCT_BLOCK);
        for (int k = 0, count; k < shape->depth; k += count) {
            count = least(shape->depth - k, PRODUCT_BLOCK);
            add_scaled_rows(shape, sums, vectors, columns, left, right + column, k, k + count);
            long_sum_step(&sum, sums, count);
        }
        long_sum_end(&sum, sums);
    }
    UNROLLED (v, vectors)
        finish_row_f32(shape, sums[v], output, column + v * LANES, columns - v * LANES);
}

/* One row of results, where the right operand's rows are runs, as attention's values are. */
INLINE void row_by_rows(const MatmulF32 *shape, const float *left, const float *right,
                        float *output)
{
    enum { WIDE = (int)ROW_VECTORS * LANES, HALF = WIDE / 2 };
    int columns = shape->tiling.filters, column = columns / HALF * HALF;
    for (int at = 0; at <= columns - WIDE; at += WIDE)
        sum_scaled_rows(shape, left, right, output, at, ROW_VECTORS, WIDE);
    if (columns % WIDE >= HALF)
        sum_scaled_rows(shape, left, right, output, column - HALF, ROW_VECTORS / 2, HALF);
    for (; column < columns; column += LANES)
        sum_scaled_rows(shape, left, right, output, column, 1, least(columns - column, LANES));
}

/* One row of results, where the columns are runs, as attention's keys are. A lane takes one term in
 * LANES, so no sum is long. Spare columns repeat the last. */
INLINE void row_by_columns(const MatmulF32 *shape, const float *left, const float *right,
                           float *output)
{
    int whole = shape->depth - shape->depth % LANES;
    for (int column = 0; column < shape->tiling.filters; column += ROW_VECTORS) {
        int count = least(shape->tiling.filters - column, ROW_VECTORS);
        const float *columns[ROW_VECTORS];
        VecF32 sums[ROW_VECTORS];
        UNROLLED (i, ROW_VECTORS) {
            columns[i] = right + (ptrdiff_t)(column + least(i, count - 1)) * shape->right.column;
            sums[i] = f32_splat(0);
        }
        for (int at = 0; at < whole; at += LANES)
            add_dot_terms(sums, left, columns, at, LANES);
        if (whole < shape->depth)
            add_dot_terms(sums, left, columns, whole, shape->depth - whole);
        gather_totals(sums);
        UNROLLED (v, ceiling(ROW_VECTORS, LANES))
            finish_row_f32(shape, sums[v], output, column + v * LANES, count - v * LANES);
    }
}
