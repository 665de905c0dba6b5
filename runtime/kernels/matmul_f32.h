/* A batch of products of two matrices that are both computed at run time, as in attention. Both are
 * read through strides, so transposes cost nothing. Its rows are those of all the results. */
#pragma once

#include "kernels/tile_f32.h"
#include "shapes/matmul_f32.h"

INLINE const float *matrix_at(const MatmulF32 *shape, const Strides *strides, const float *base,
                              int batch)
{
    return base + strides->offset + (ptrdiff_t)(batch / shape->inner_batch) * strides->outer +
           (ptrdiff_t)(batch % shape->inner_batch) * strides->inner;
}

INLINE void pack_block_f32(const MatmulF32 *shape, float *restrict packed, const float *right,
                           int columns)
{
    int width = shape->tiling.vectors * LANES;
    for (ptrdiff_t k = 0; k < shape->depth; k++, packed += width) {
        const float *from = right + k * shape->right.row;
        if (columns == width) {
#pragma omp simd
            for (ptrdiff_t n = 0; n < width; n++)
                packed[n] = from[n * shape->right.column];
        } else {
            for (ptrdiff_t n = 0; n < width; n++)
                packed[n] = n < columns ? from[n * shape->right.column] : 0;
        }
    }
}

INLINE void matmul_tile_f32(const MatmulF32 *shape, const float *left, const float *packed,
                            float *output, int first, Tile tile, int rows, int count)
{
    VecF32 sums[MAX_TILE];
    multiply_f32(sums, rows, count, shape->tiling.vectors,
                 left + (size_t)tile.pixel * shape->left.row, (size_t)shape->left.row, packed,
                 one_panel(shape->tiling.vectors), shape->depth, NULL);
    UNROLLED (i, rows * shape->tiling.vectors)
        sums[i] *= shape->scale;
    finish_tile_f32(&shape->finish, &shape->tiling, sums, rows, count, tile, NULL, output,
                    (size_t)first);
}

INLINE void matmul_f32(const MatmulF32 *shape, const float *left, const float *right, float *output,
                       void *scratch, int first, int last)
{
    const TilingShape *tiling = &shape->tiling;
    for (int row = first, count; row < last; row += count) {
        int batch = row / shape->rows;
        count = least(last - row, shape->rows - row % shape->rows);
        const float *a = matrix_at(shape, &shape->left, left, batch) +
                         (size_t)(row % shape->rows) * shape->left.row;
        const float *b = matrix_at(shape, &shape->right, right, batch);
        for (int block = 0; block < outer_trips(tiling, count); block++)
            for (int position = 0; position < inner_trips(tiling, count); position++) {
                Tile tile = tile_at(tiling, count, block, position);
                if (position == 0)
                    pack_block_f32(shape, (float *)scratch,
                                   b + (ptrdiff_t)tile.channel * shape->right.column,
                                   tile.channels);
                if (tiling->rows == 1 || tile.pixels == tiling->rows)
                    matmul_tile_f32(shape, a, (const float *)scratch, output, row, tile,
                                    tiling->rows, tiling->rows);
                else
                    matmul_tile_f32(shape, a, (const float *)scratch, output, row, tile,
                                    tiling->rows - 1, tile.pixels);
            }
    }
}
