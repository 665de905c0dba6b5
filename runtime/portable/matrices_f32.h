/* The float product of two tensors, each of which is read through its strides. */
#pragma once

#include "portable/tile_f32.h"

INLINE const float *matrix_in_batch(const float *tensor, const Strides *strides, int outer,
                                    int inner)
{
    return tensor + (strides->offset + (ptrdiff_t)outer * strides->outer +
                     (ptrdiff_t)inner * strides->inner);
}

/* Leaves the sums of `rows` rows and up to eight columns at the start of the scratch. */
INLINE void sum_columns(const MatricesShape *shape, const float *left, const float *right, int rows,
                        int columns, void *scratch)
{
    float *strip = after_totals(&shape->sums, scratch);
    Totals totals = begin_totals(&shape->sums, scratch, rows);
    for (int done = 0, count; done < shape->depth; done += count) {
        count = least(shape->depth - done, shape->sums.strip_depth);
        gather_strip(strip, right + (ptrdiff_t)done * shape->right.row, shape->right.row,
                     shape->right.column, count, columns);
        FloatTile tile;
        begin_strip(&tile, strip, count, EIGHT);
        for (ptrdiff_t row = 0; row < rows; row++)
            pass_strip(&tile, left + row * shape->left.row + done, totals.sums + row * EIGHT);
        end_strip(&tile);
        count_strip(&totals, count);
    }
    end_totals(&totals);
}

SHARED void matrices_f32(const MatricesShape *shape, const float *left, const float *right,
                         float *output, void *scratch, int first, int last)
{
    const SumsShape *sums = &shape->sums;
    float factors[EIGHT];
    for (int i = 0; i < EIGHT; i++)
        factors[i] = shape->scale;
    int panels = ceiling(shape->columns, EIGHT), end = first_panel(sums, panels, sums->part + 1);
    for (int rows; first < last; first += rows) {
        int matrix = first / shape->rows, row = first % shape->rows;
        int outer = matrix / shape->inner_batch, inner = matrix % shape->inner_batch;
        rows = least(least(last - first, shape->rows - row), sums->batch);
        const float *a = matrix_in_batch(left, &shape->left, outer, inner);
        const float *b = matrix_in_batch(right, &shape->right, outer, inner);
        for (int panel = first_panel(sums, panels, sums->part); panel < end; panel++) {
            int column = panel * EIGHT, columns = shape->columns - column;
            sum_columns(shape, a + (ptrdiff_t)row * shape->left.row,
                        b + (ptrdiff_t)column * shape->right.column, rows, columns, scratch);
            Destination to = {shape->scale == 1 ? NULL : factors, NULL, NULL,
                              output + (size_t)first * sums->finish.stride + column, columns};
            finish_pixels(sums, &to, (float *)scratch, rows);
        }
    }
}
