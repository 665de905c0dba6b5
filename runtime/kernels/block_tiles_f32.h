/* A convolution, or a product of many rows, with 16-bit weights. They are widened into scratch, in
 * the order of convolution_f32, whose tiles do the rest: small weights all at once, and large ones
 * a block at a time. */
#pragma once

#include "kernels/convolution_f32.h"
#include "kernels/half_weights.h"
#include "shapes/block_tiles.h"

/* Fills [depth][vectors]. */
INLINE void widen_block(const HalfWeights *weights, int vectors, int block, float *to)
{
    const uint8_t *from[MAX_TILE_VECTORS];
    VecF32 factors[MAX_TILE_VECTORS];
    UNROLLED (v, vectors) {
        from[v] = half_vector(weights, (block * vectors + v) * LANES);
        factors[v] = half_factors(weights, (block * vectors + v) * LANES);
    }
    UNROLL_TWICE
    for (size_t step = 0; step < (size_t)weights->depth; step++)
        UNROLLED (v, vectors)
            f32_store(to + (step * vectors + v) * LANES,
                      half_load(weights, from[v], step) * factors[v], LANES);
}

INLINE void convolve_by_block(const ConvolutionF32 *shape, const HalfWeights *weights, BandF32 band,
                              float *widened)
{
    const TilingShape *tiling = &shape->tiling;
    const int width = tiling->vectors * LANES;
    band.upcoming_bytes = half_panel_bytes(tiling->vectors);
    for (int block = 0; block < blocks_in_group(tiling); block++, band.bias += width) {
        widen_block(weights, tiling->vectors, block, widened);
        band.upcoming = half_panels(weights, (block + 1) * width);
        for (int position = 0; position < inner_trips(tiling, band.pixels); position++) {
            Tile tile = tile_at(tiling, band.pixels, block, position);
            tile.block = 0; /* the band has no other's weights or bias */
            convolve_any_tile_f32(shape, &band, tile, position);
        }
    }
}

INLINE void block_tiles_f32(const BlockTilesF32 *all, const float *input, const void *codes,
                            const float *factors, const float *bias, const float *residual,
                            float *output, void *scratch, int first, int last)
{
    const ConvolutionF32 *shape = &all->convolution;
    const ImageShape *image = &shape->image;
    const TilingShape *tiling = &shape->tiling;
    const HalfWeights weights = {(const uint8_t *)codes, factors, all->held, tiling->filters,
                                 image->y.taps * image->x.taps * image->channels};
    const size_t block_size = (size_t)weights.depth * tiling->vectors * LANES;
    float *widened = (float *)scratch;
    if (!tiling->weights_stay) {
        ROLLED
        for (int block = 0; block < blocks_in_group(tiling); block++)
            widen_block(&weights, tiling->vectors, block, widened + block * block_size);
        convolution_f32(shape, input, widened, bias, residual, output,
                        widened + blocks_in_group(tiling) * block_size, first, last);
        return;
    }
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        BandF32 band = {band_input_f32(shape, input, widened + block_size, row, count),
                        widened,
                        bias,
                        residual,
                        output,
                        (size_t)row * image->x.out,
                        count * image->x.out,
                        NULL,
                        0};
        convolve_by_block(shape, &weights, band, widened);
    }
}
