/* A float convolution with compressed weights, as a product with a band of its windows. */
#pragma once

#include "kernels/block_product_f32.h"
#include "kernels/image.h"

/* As [tap][channel], with zeros for the padding. It copies `run` taps at a time. */
INLINE void gather_runs(const ImageShape *image, const float *input, int pixel, int run, float *to)
{
    const size_t count = (size_t)run * image->channels, bytes = count * sizeof *to;
    int row = pixel / image->x.out;
    input += image_start(image, row);
    for (int y = 0; y < image->y.taps; y++)
        for (int x = 0; x < image->x.taps; x += run, to += count) {
            int line = source_of(&image->y, row % image->y.out, y);
            int column = source_of(&image->x, pixel % image->x.out, x);
            if (is_inside(&image->y, line) && is_inside(&image->x, column))
                memcpy(to, input + line * row_size(image) + (size_t)column * image->channels,
                       bytes);
            else
                memset(to, 0, bytes);
        }
}

/* A tap of few channels is too little for one copy. Away from the image's sides, a whole row of
 * taps lies in one piece. */
INLINE void gather_window(const ImageShape *image, const float *input, int pixel, float *to)
{
    const int first = source_of(&image->x, pixel % image->x.out, 0);
    if (image->channels < 2 * LANES && image->x.dilation == 1 && is_inside(&image->x, first) &&
        is_inside(&image->x, first + image->x.taps - 1))
        gather_runs(image, input, pixel, image->x.taps, to);
    else
        gather_runs(image, input, pixel, 1, to);
}

/* Computes pixels `first` to `last`, which are at most a band. */
INLINE void block_convolution_f32(const BlockConvolution *convolution, const float *input,
                                  const void *codes, const void *scales, const void *zeros,
                                  const float *factors, const float *bias, const float *residual,
                                  float *output, void *scratch, int first, int last)
{
    const BlockProduct *shape = &convolution->product;
    const BlockOperands with = {codes, scales, zeros, factors, bias, residual, output};
    float *gathered =
        (float *)scratch + (size_t)(shape->strip + shape->band) * TILE_VECTORS * LANES;
    for (int pixel = first; convolution->is_gathered && pixel < last; pixel++)
        gather_window(&convolution->image, input, pixel,
                      gathered + (size_t)(pixel - first) * shape->depth);
    const float *windows =
        convolution->is_gathered ? gathered : input + (size_t)first * shape->depth;
    for (int filter = 0; filter < shape->filters; filter += TILE_VECTORS * LANES)
        widened_band(shape, &with, windows, first, last - first, filter, (float *)scratch);
}
