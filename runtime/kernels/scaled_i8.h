/* convolution_i8 for dynamic quantisation. In registers, each sum becomes
 * float(sum - offset) * factor + addend, and then gets what a float product's would. */
#pragma once

#include "kernels/any_rows.h"
#include "kernels/convolution_i8.h"
#include "kernels/tile_f32.h"
#include "shapes/scaled_i8.h"

typedef struct {
    const void *input;
    BandI8 band;
    const int32_t *offsets;
    const float *factors, *addends, *residual;
    void *scratch;
} ScaledOperands;

/* `count` channels are left. */
INLINE VecF32 channel_values(int kind, const void *values, int channel, int count)
{
    if (kind == VALUES_BY_CHANNEL)
        return f32_load((const float *)values + channel, count);
    int32_t bits;
    memcpy(&bits, values, sizeof bits);
    return (VecF32)((VecI32){0} + bits);
}

INLINE VecF32 scale_sums(const ScaledI8 *shape, const ScaledOperands *operands, VecI32 sums,
                         int channel, int count)
{
    VecU32 wrapping = (VecU32)sums;
    if (shape->offsets != VALUES_NONE)
        wrapping -= (VecU32)channel_values(shape->offsets, operands->offsets, channel, count);
    VecF32 x = f32_from_i32((VecI32)wrapping) *
               channel_values(shape->factors, operands->factors, channel, count);
    if (shape->addends != VALUES_NONE)
        x += channel_values(shape->addends, operands->addends, channel, count);
    return x;
}

INLINE void finish_scaled_rows(const ScaledI8 *shape, const ScaledOperands *operands,
                               const VecI32 *sums, Tile tile, int rows, int count, int channels)
{
    int vectors = shape->product.tiling.vectors;
    VecF32 reals[MAX_TILE];
    UNROLLED (v, ceiling(channels, LANES))
        UNROLLED (row, rows)
            reals[row * vectors + v] = scale_sums(shape, operands, sums[row * vectors + v],
                                                  tile.channel + v * LANES, channels - v * LANES);
    finish_rows_f32(&shape->finish, reals, rows, count, vectors, operands->residual,
                    (float *)operands->band.output, operands->band.first_pixel + tile.pixel,
                    tile.channel, channels);
}

/* The last block of a group may be narrower. Either width is a constant. */
INLINE void scale_tile_i8(const ScaledI8 *shape, const ScaledOperands *operands, Tile tile,
                          int position, int rows, int count)
{
    int filters = shape->product.tiling.filters, width = shape->product.tiling.vectors * LANES;
    VecI32 sums[MAX_TILE];
    multiply_tile_i8(&shape->product, &operands->band, sums, tile, position, rows, count);
    if (filters >= width && tile.channels == width)
        finish_scaled_rows(shape, operands, sums, tile, rows, count, width);
    else
        finish_scaled_rows(shape, operands, sums, tile, rows, count, filters % width);
}

INLINE void scale_rows_i8(const ScaledI8 *shape, ScaledOperands *operands, int first, int last)
{
    const ImageShape *image = &shape->product.image;
    const TilingShape *tiling = &shape->product.tiling;
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        begin_band_i8(&shape->product, &operands->band, operands->input, operands->scratch, row,
                      count);
        int pixels = count * image->x.out;
        int trips = outer_trips(tiling, pixels), end = end_block(tiling, trips);
        for (int outer = first_block(tiling, trips); outer < end; outer++)
            for (int inner = 0; inner < inner_trips(tiling, pixels); inner++) {
                Tile tile = tile_at(tiling, pixels, outer, inner);
                if (is_full_height(tiling, tile))
                    scale_tile_i8(shape, operands, tile, inner, tiling->rows, tiling->rows);
                else
                    scale_tile_i8(shape, operands, tile, inner, tiling->rows - 1, tile.pixels);
            }
    }
}

/* If `wanted` is `rows`, which is a constant, so that the tile's size is one too. */
INLINE void scale_short_i8(const ScaledI8 *shape, ScaledOperands *operands, int first, int wanted,
                           int rows)
{
    if (wanted != rows || !short_width(&shape->product.tiling, rows))
        return;
    ScaledI8 own = *shape;
    shorten(&own.product.tiling, rows);
    own.product.prefetches = 0;
    scale_rows_i8(&own, operands, first, first + rows);
}

INLINE void scaled_i8(const ScaledI8 *shape, const void *input, const int8_t *weights,
                      const int32_t *excess, const int32_t *bias, const int32_t *offsets,
                      const float *factors, const float *addends, const float *residual,
                      float *output, void *scratch, int first, int last)
{
    const TilingShape *tiling = &shape->product.tiling;
    ScaledOperands operands = {input,   {NULL, weights, excess, bias, NULL, output, 0, 0},
                               offsets, factors,
                               addends, residual,
                               scratch};
    for (int rows; tiling->short_vectors[0] && (rows = short_rows(tiling, last - first)) > 0;) {
        last -= rows;
        scale_short_i8(shape, &operands, last, rows, 1);
        scale_short_i8(shape, &operands, last, rows, 2);
        scale_short_i8(shape, &operands, last, rows, 3);
        scale_short_i8(shape, &operands, last, rows, 4);
    }
    scale_rows_i8(shape, &operands, first, last);
}
