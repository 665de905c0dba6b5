/* 8-bit convolution and matrix product on AMX. The input's zero point is folded into the bias. A
 * window's last line ends in junk, which meets weights of 0. */
#pragma once

#include "kernels/amx_block.h"
#include "kernels/requantize.h"

/* The pixels of a band that are in scratch. */
typedef struct {
    const int8_t *weights;
    const int32_t *bias, *scales;
    void *output;
    size_t first_pixel; /* in the output */
    int pixels;
    uint8_t *rows;
} WindowsI8;

/* `input` is the band's, and `first` counts from there. */
INLINE void copy_windows(const AmxI8 *shape, const WindowsI8 *work, const uint8_t *input, int first)
{
    const ImageShape *image = &shape->image;
    const Elements bytes = {STAGED_UNSIGNED_BYTES, shape->input.is_signed && !shape->is_staged, 0};
    size_t pitch = shape->is_staged ? staged_row_size(image) : row_size(image);
    int run = run_taps(image, &shape->tiling), length = run * image->channels;
    for (int pixel = 0; pixel < work->pixels; pixel++) {
        size_t from = window_start(image, pitch, (unsigned)(first + pixel));
        size_t to = (size_t)pixel * shape->windows.pitch;
        for (int y = 0; y < image->y.taps; y++)
            for (int x = 0; x < image->x.taps; x += run, to += length)
                stage_copy(&bytes, work->rows, to, input, from + run_start(image, pitch, y, x),
                           length);
    }
}

/* Finishes up to two rows of a block, which make one vector of bytes. */
INLINE void finish_two_rows(const AmxI8 *shape, const WindowsI8 *work, const VecI32 *sums,
                            int pixel, int channel, int channels)
{
    VecI32 biased[4];
    UNROLLED (i, 4)
        biased[i] = sums[i] + i32_load(work->bias + channel + (size_t)(i % 2) * LANES);
    requantize_sums(&shape->requantize, (Sums){biased, 2, work->pixels - pixel, 2, channels},
                    work->scales, (size_t)channel, work->output,
                    (work->first_pixel + pixel) * shape->requantize.stride + channel);
}

INLINE void amx_windows_i8(const AmxI8 *shape, const WindowsI8 *work)
{
    const TilingShape *tiling = &shape->tiling;
    int blocks = ceiling(tiling->filters, AMX_BLOCK), end = end_block(tiling, blocks);
    for (int block = first_block(tiling, blocks); block < end; block++) {
        AmxWeights weights =
            amx_packed(tiling, work->weights, shape->windows.words, shape->terms, block);
        weights.are_bytes = 1;
        int channel = block * AMX_BLOCK;
        for (int pixel = 0; pixel < work->pixels; pixel += AMX_BLOCK) {
            VecI32 sums[2 * AMX_BLOCK];
            amx_block(&shape->windows, work->rows, pixel, work->pixels, &weights, sums);
            for (int row = 0; row < least(work->pixels - pixel, AMX_BLOCK); row += 2)
                if (tiling->filters % AMX_BLOCK == 0 || channel + AMX_BLOCK <= tiling->filters)
                    finish_two_rows(shape, work, sums + (size_t)2 * row, pixel + row, channel,
                                    AMX_BLOCK);
                else
                    finish_two_rows(shape, work, sums + (size_t)2 * row, pixel + row, channel,
                                    tiling->filters % AMX_BLOCK);
        }
    }
}

/* The input of `count` rows of one image, staged in `scratch` if it needs padding. */
INLINE const uint8_t *band_input_i8(const AmxI8 *shape, const void *input, uint8_t *scratch,
                                    int row, int count)
{
    const ImageShape *image = &shape->image;
    if (!shape->is_staged)
        return (const uint8_t *)input + image_start(image, row) +
               source_of(&image->y, row % image->y.out, 0) * row_size(image);
    stage(image, &shape->input, scratch + shape->windows.staged_at, input, row, count);
    return scratch + shape->windows.staged_at;
}

INLINE void amx_i8(const AmxI8 *shape, const void *input, const int8_t *weights,
                   const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                   int first, int last)
{
    const ImageShape *image = &shape->image;
    WindowsI8 work = {weights, bias, scales, output, 0, 0, (uint8_t *)scratch};
    amx_begin();
    for (int row = first, count; row < last; row += count) {
        count = least(last - row, image->y.out - row % image->y.out);
        const uint8_t *band = band_input_i8(shape, input, work.rows, row, count);
        int pixels = count * image->x.out,
            turn = windows_in_turn(&shape->windows, pixels, AMX_BLOCK);
        for (int done = 0; done < pixels; done += turn) {
            work.first_pixel = (size_t)row * image->x.out + done;
            work.pixels = least(turn, pixels - done);
            copy_windows(shape, &work, band, done);
            amx_windows_i8(shape, &work);
        }
    }
    amx_release();
}
