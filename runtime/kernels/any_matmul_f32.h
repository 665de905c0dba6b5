/* matmul_f32, for sizes that vary. A few rows do not pay for packing the right operand: a decoding
 * step has one for each head that shares a long cache. No choice here depends on a thread's share
 * of the rows, so neither does the rounding. */
#pragma once

#include "kernels/matmul_row_f32.h"

enum { FEW_ROWS = 8 };

INLINE int can_go_by_row(const MatmulF32 *shape)
{
    return shape->right.column == 1 ||
           (shape->right.row == 1 && shape->depth <= SHORT_PRODUCT * LANES);
}

INLINE void matmul_by_row(const MatmulF32 *shape, const float *left, const float *right,
                          float *output, int first, int last)
{
    for (int row = first; row < last; row++) {
        const float *a = matrix_at(shape, &shape->left, left, row / shape->rows) +
                         (size_t)(row % shape->rows) * shape->left.row;
        const float *b = matrix_at(shape, &shape->right, right, row / shape->rows);
        float *to = output + (size_t)row * shape->finish.stride;
        if (shape->right.column == 1)
            row_by_rows(shape, a, b, to);
        else
            row_by_columns(shape, a, b, to);
    }
}

/* For a fixed number of columns. */
INLINE void any_matmul_f32(const MatmulF32 *shape, const float *left, const float *right,
                           float *output, void *scratch, int first, int last)
{
    if (shape->rows <= FEW_ROWS && can_go_by_row(shape))
        matmul_by_row(shape, left, right, output, first, last);
    else
        matmul_f32(shape, left, right, output, scratch, first, last);
}

/* For any number. The last block overlaps the one before, so that every block is whole. */
INLINE void any_columns_f32(const MatmulF32 *shape, const float *left, const float *right,
                            float *output, void *scratch, int first, int last)
{
    int columns = shape->tiling.filters, width = shape->tiling.vectors * LANES;
    if ((shape->rows <= FEW_ROWS || columns < width) && can_go_by_row(shape)) {
        matmul_by_row(shape, left, right, output, first, last);
    } else if (columns < width) {
        matmul_f32(shape, left, right, output, scratch, first, last);
    } else {
        MatmulF32 block = *shape;
        block.tiling.filters = width;
        for (int done = 0; done < columns; done += width) {
            ptrdiff_t column = least(done, columns - width);
            matmul_f32(&block, left, right + column * shape->right.column, output + column, scratch,
                       first, last);
        }
    }
}
