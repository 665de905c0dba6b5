/* Float convolution and matrix product on AMX, with one, two or three bfloat16 terms for each
 * operand. For more than one, the weights are packed as for convolution_f32, and split a block at a
 * time. */
#pragma once

#include "kernels/amx_block.h"
#include "kernels/any_rows_f32.h"
#include "kernels/finish_bf16.h"

/* Fills one line of each term with two steps of a vector of filters. */
INLINE void split_pair(int terms, VecF32 first, VecF32 second, uint8_t *to, size_t term_bytes)
{
    UNROLLED (term, terms) {
        VecU32 pairs = (VecU32)take_term(&first, term) >> 16 | (VecU32)take_term(&second, term);
        memcpy(to + term * term_bytes, &pairs, sizeof pairs);
    }
}

INLINE void split_filters(const ProductBf16 *shape, const uint8_t *packed, uint8_t *to,
                          const AmxWeights *split)
{
    size_t depth = (size_t)shape->windows.words,
           width = (size_t)shape->product.tiling.panel * LANES;
    const float *from = (const float *)packed;
    for (size_t step = 0; step + 1 < depth; step += 2, from += 2 * width, to += LINE_BYTES)
        split_pair(split->terms, f32_load(from, LANES), f32_load(from + width, LANES), to,
                   split->term_bytes);
    for (size_t word = depth / 2; word < (size_t)split->steps * AMX_ROWS; word++, to += LINE_BYTES)
        split_pair(split->terms, 2 * word < depth ? f32_load(from, LANES) : f32_splat(0),
                   f32_splat(0), to, split->term_bytes);
}

/* Split weights follow the rows in scratch, as [vector][term][word][lane]. */
INLINE AmxWeights weights_of_block(const ProductBf16 *shape, const WindowsBf16 *work, int block)
{
    const WindowsShape *windows = &shape->windows;
    AmxWeights packed = amx_packed(&shape->product.tiling, work->weights, windows->words, 1, block);
    if (windows->terms == 1)
        return packed;
    int steps = ceiling(windows->words, 2 * AMX_ROWS);
    size_t term_bytes = (size_t)steps * AMX_ROWS * LINE_BYTES;
    uint8_t *left = work->rows + (size_t)windows->pixels * windows->pitch,
            *right = left + windows->terms * term_bytes;
    AmxWeights split = {0,          windows->terms, steps,           left,         right,
                        LINE_BYTES, term_bytes,     packed.upcoming, 2 * AMX_BLOCK};
    split_filters(shape, packed.left, left, &split);
    split_filters(shape, packed.right, right, &split);
    return split;
}

INLINE void amx_windows_f32(const ProductBf16 *shape, const WindowsBf16 *work)
{
    const TilingShape *tiling = &shape->product.tiling;
    int blocks = ceiling(tiling->filters, AMX_BLOCK), end = end_block(tiling, blocks);
    for (int block = first_block(tiling, blocks); block < end; block++) {
        AmxWeights weights = weights_of_block(shape, work, block);
        int channel = block * AMX_BLOCK, channels = least(tiling->filters - channel, AMX_BLOCK);
        for (int pixel = 0; pixel < work->pixels; pixel += AMX_BLOCK) {
            VecF32 sums[AMX_BLOCK][2];
            amx_block(&shape->windows, work->rows, pixel, work->pixels, &weights, sums);
            for (int row = 0; row < least(work->pixels - pixel, AMX_BLOCK); row++)
                finish_bf16(shape, work, sums[row], 1, 2,
                            (Tile){pixel + row, 1, block, 0, channel, channels});
        }
    }
}

INLINE void amx_f32(const ProductBf16 *shape, const float *input, const void *weights,
                    const float *bias, const float *residual, float *output, void *scratch,
                    int first, int last)
{
    const ImageShape *image = &shape->product.image;
    WindowsBf16 work = {NULL, weights, bias, residual, output, 0, 0, 0, (uint8_t *)scratch, 0};
    amx_begin();
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        begin_band_bf16(shape, &work, input, row, count);
        while (split_next_windows(shape, &work, count * image->x.out, AMX_BLOCK))
            amx_windows_f32(shape, &work);
    }
    amx_release();
}

/* For sizes that vary. The choice goes by the whole image, so that it is the same on any threads.
 */
INLINE void any_amx_f32(const ProductBf16 *shape, const float *input, const float *weights,
                        const float *bias, const float *residual, float *output, void *scratch,
                        int first, int last)
{
    const ConvolutionF32 *product = &shape->product;
    if (product->image.y.out * product->image.x.out >= shape->least_pixels)
        amx_f32(shape, input, weights, bias, residual, output, scratch, first, last);
    else if (product->tiling.short_vectors[0])
        any_rows_f32(product, input, weights, bias, residual, output, scratch, first, last);
    else
        convolution_f32(product, input, weights, bias, residual, output, scratch, first, last);
}
