/* A batch of products of two matrices of bytes that are both computed at run time. The left one is
 * staged as the input of a convolution is, and the right one is packed as its weights are, a block
 * at a time. The tile multiplies them as they are, and its sums start from the rest:
 *
 *     sum (a - A)(b - B)  =  sum a b  -  sum A b  -  B sum (a - A)
 *
 * where A and B are the zero points. Its rows are those of all the results. */
#pragma once

#include "kernels/convolution_i8.h"
#include "shapes/matmul_i8.h"

/* The parts of scratch, in order. */
typedef struct {
    int32_t *row_terms;
    int8_t *packed;
    DotInput *staged; /* a row of zero points, and then the band */
    int pitch;        /* the depth, in whole dot products */
} MatmulRoom;

INLINE ptrdiff_t matrix_start(const MatmulI8 *shape, const Strides *strides, int batch)
{
    return strides->offset + (ptrdiff_t)(batch / shape->inner_batch) * strides->outer +
           (ptrdiff_t)(batch % shape->inner_batch) * strides->inner;
}

INLINE void stage_left_i8(const MatmulI8 *shape, const MatmulRoom *room, const uint8_t *left,
                          int count)
{
    const Elements *elements = &shape->product.input;
    int flip = elements->is_signed ? 128 : 0;
    uint32_t right_zero = (uint32_t)(shape->right_zero - (shape->right_is_signed ? 0 : 128));
    stage_padding(elements, room->staged, 0, shape->depth);
    for (int row = 0; row < count; row++) {
        const uint8_t *from = left + (size_t)row * shape->left.row;
        stage_copy(elements, room->staged, (size_t)(row + 1) * room->pitch, from, 0, shape->depth);
        uint32_t total = 0;
#pragma omp simd reduction(+ : total)
        for (int k = 0; k < shape->depth; k++)
            total += (uint32_t)(from[k] ^ flip);
        total -= (uint32_t)shape->depth * (uint32_t)(elements->zero + flip);
        room->row_terms[row] = (int32_t)(0 - right_zero * total);
    }
}

/* One step of depth, as [column][TILE_DEPTH], of which `depth` values are real. */
INLINE void pack_step_i8(const MatmulI8 *shape, int8_t *restrict packed, const uint8_t *right,
                         int columns, int depth)
{
    int width = shape->product.tiling.vectors * LANES, flip = shape->right_is_signed ? 0 : 128;
    if (columns < width || depth < TILE_DEPTH)
        memset(packed, 0, (size_t)width * TILE_DEPTH);
    if (shape->right.row == 1 && depth == TILE_DEPTH) {
        for (ptrdiff_t n = 0; n < columns; n++) {
            uint64_t bytes = 0;
            memcpy(&bytes, right + n * shape->right.column, TILE_DEPTH);
            bytes ^= flip * UINT64_C(0x0101010101010101);
            memcpy(packed + n * TILE_DEPTH, &bytes, TILE_DEPTH);
        }
        return;
    }
#pragma omp simd
    for (ptrdiff_t n = 0; n < columns; n++)
        UNROLLED (k, TILE_DEPTH)
            if (k < depth)
                packed[n * TILE_DEPTH + k] =
                    (int8_t)(right[(ptrdiff_t)k * shape->right.row + n * shape->right.column] ^
                             flip);
}

INLINE void pack_steps_i8(const MatmulI8 *shape, int8_t *packed, const uint8_t *right, int columns)
{
    size_t width = (size_t)shape->product.tiling.vectors * LANES;
    ptrdiff_t k = 0;
    for (; k + TILE_DEPTH <= shape->depth; k += TILE_DEPTH)
        pack_step_i8(shape, packed + k * width, right + k * shape->right.row, columns, TILE_DEPTH);
    if (k < shape->depth)
        pack_step_i8(shape, packed + k * width, right + k * shape->right.row, columns,
                     shape->depth % TILE_DEPTH);
}

/* Also gives each column's bias, less its products with the left zero point. */
INLINE void pack_block_i8(const MatmulI8 *shape, const MatmulRoom *room, const uint8_t *right,
                          int columns, const int32_t *bias, int32_t *column_terms)
{
    int vectors = shape->product.tiling.vectors;
    if (columns == vectors * LANES)
        pack_steps_i8(shape, room->packed, right, vectors * LANES);
    else
        pack_steps_i8(shape, room->packed, right, columns);
    VecI32 sums[MAX_TILE_VECTORS];
    UNROLLED (v, vectors)
        sums[v] = (VecI32){0};
    const uint8_t *zeros = (const uint8_t *)room->staged;
    accumulate_i8(sums, 1, vectors, &zeros, 0, room->packed, one_panel(vectors), room->pitch, 0,
                  NULL);
    UNROLLED (v, vectors)
        i32_store(column_terms + (size_t)v * LANES,
                  (VecI32)((VecU32)i32_load(bias + (size_t)v * LANES) - (VecU32)sums[v]), LANES);
}

INLINE void matmul_tile_i8(const MatmulI8 *shape, const MatmulRoom *room, const BandI8 *band,
                           Tile tile, int rows, int count)
{
    int vectors = shape->product.tiling.vectors;
    const int32_t *column_terms = band->bias;
    OPAQUE(column_terms);
    vacate_registers();
    VecI32 sums[MAX_TILE];
    const uint8_t *inputs[MAX_TILE_ROWS];
    UNROLLED (row, rows) {
        size_t own = (size_t)tile.pixel + least(row, count - 1);
        inputs[row] = (const uint8_t *)(room->staged + (own + 1) * room->pitch);
        UNROLLED (v, vectors)
            sums[row * vectors + v] = (VecI32)((VecU32)i32_load(column_terms + (size_t)v * LANES) +
                                               (uint32_t)room->row_terms[own]);
    }
    turn_tile(sums, rows, vectors);
    accumulate_i8(sums, rows, vectors, inputs, 0, room->packed, one_panel(vectors), room->pitch, 0,
                  NULL);
    turn_tile(sums, rows, vectors);
    finish_tile_i8(&shape->product, band, sums, tile, rows, count);
}

INLINE void matmul_i8(const MatmulI8 *shape, const void *left, const void *right,
                      const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                      int first, int last)
{
    const TilingShape *tiling = &shape->product.tiling;
    size_t width = (size_t)tiling->vectors * LANES;
    int pitch = ceiling(shape->depth, TILE_DEPTH) * TILE_DEPTH;
    int8_t *packed = (int8_t *)scratch + (size_t)ceiling(shape->band, LANES) * sizeof(VecI32);
    MatmulRoom room = {(int32_t *)scratch, packed, (DotInput *)(packed + pitch * width), pitch};
    int32_t column_terms[MAX_TILE_VECTORS * LANES];
    for (int row = first, count; row < last; row += count) {
        int batch = row / shape->rows;
        count = least(last - row, shape->rows - row % shape->rows);
        stage_left_i8(shape, &room,
                      (const uint8_t *)left + matrix_start(shape, &shape->left, batch) +
                          (size_t)(row % shape->rows) * shape->left.row,
                      count);
        const uint8_t *matrix = (const uint8_t *)right + matrix_start(shape, &shape->right, batch);
        BandI8 band = {
            .bias = column_terms, .scales = scales, .output = output, .first_pixel = (size_t)row};
        for (int block = 0; block < outer_trips(tiling, count); block++)
            for (int position = 0; position < inner_trips(tiling, count); position++) {
                Tile tile = tile_at(tiling, count, block, position);
                tile.block = shape->has_column_tables ? block : 0;
                if (position == 0)
                    pack_block_i8(shape, &room,
                                  matrix + (ptrdiff_t)tile.channel * shape->right.column,
                                  tile.channels, bias + tile.block * width, column_terms);
                if (tiling->rows == 1 || tile.pixels == tiling->rows)
                    matmul_tile_i8(shape, &room, &band, tile, tiling->rows, tiling->rows);
                else
                    matmul_tile_i8(shape, &room, &band, tile, tiling->rows - 1, tile.pixels);
            }
    }
}
