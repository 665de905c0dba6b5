/* Float inputs as rows of bfloat16 terms. A float is exactly the sum of three such terms. */
#pragma once

#include "kernels/convolution_f32.h"
#include "kernels/windows.h"
#include "simd/bf16.h"

/* The bits of 2^-60. The product of a smaller input, or of one of its terms, might be flushed. */
enum { TINY_INPUT = (127 - 60) << 23 };

/* The pixels of a band that are in scratch. */
typedef struct {
    const float *input; /* of the band */
    const void *weights;
    const float *bias, *residual;
    float *output;
    size_t band_pixel; /* the band's first, in the output */
    int first, pixels; /* within the band */
    uint8_t *rows;
    int has_tiny;
} WindowsBf16;

INLINE size_t input_pitch(const ConvolutionF32 *shape)
{
    return shape->is_staged ? staged_row_size(&shape->image) : row_size(&shape->image);
}

/* Takes a term off `x`. The first is rounded, so that the signs of the others are even. */
INLINE VecF32 take_term(VecF32 *x, int term)
{
    VecF32 taken = (VecF32)(((VecU32)*x + (term ? 0U : 0x8000U)) & 0xffff0000U);
    *x -= taken;
    return taken;
}

/* Rises as `x` nears zero, but is least for zero itself. */
INLINE VecI32 smallness(VecF32 x)
{
    return (VecI32)(0x80000000U - 2 * (VecU32)x);
}

INLINE int is_any_tiny(VecI32 greatest_smallness)
{
    return any_above((VecU32)greatest_smallness ^ 0x80000000U, 0U - 2U * TINY_INPUT);
}

/* Fills one line of each term, with zeros after `count` values. */
INLINE void split_line(const WindowsShape *windows, const float *from, int count, uint8_t *to,
                       VecI32 *smallest)
{
    VecF32 first = f32_load(from, count);
    VecF32 second = count > LANES ? f32_load(from + LANES, count - LANES) : f32_splat(0);
    *smallest = i32_maximum(*smallest, i32_maximum(smallness(first), smallness(second)));
    UNROLLED (term, windows->terms) {
        VecU32 pairs = term == windows->terms - 1
                           ? bf16_pairs(first, second)
                           : bf16_pairs(take_term(&first, term), take_term(&second, term));
        memcpy(to + (size_t)term * windows->term_bytes, &pairs, sizeof pairs);
    }
}

/* A run that ends inside a line spills zeros, which the next run overwrites. */
INLINE void split_window(const ProductBf16 *shape, const float *input, uint8_t *to,
                         VecI32 *smallest)
{
    enum { LINE = LINE_BYTES / 2 };
    const ImageShape *image = &shape->product.image;
    const WindowsShape *windows = &shape->windows;
    int run = run_taps(image, &shape->product.tiling), length = run * image->channels;
    size_t last_line = (size_t)(window_depth(image) - 1) / LINE * LINE_BYTES;
    UNROLLED (term, length % LINE ? windows->terms : 0)
        memset(to + (size_t)term * windows->term_bytes + last_line, 0, LINE_BYTES);
    for (int y = 0; y < image->y.taps; y++)
        for (int x = 0; x < image->x.taps; x += run, to += (size_t)2 * length) {
            const float *from = input + run_start(image, input_pitch(&shape->product), y, x);
            size_t whole = (size_t)length / LINE * LINE;
            for (size_t i = 0; i < whole; i += LINE)
                split_line(windows, from + i, LINE, to + 2 * i, smallest);
            if (length % LINE)
                split_line(windows, from + whole, length % LINE, to + 2 * whole, smallest);
        }
}

INLINE const float *window_input(const ProductBf16 *shape, const WindowsBf16 *work, int pixel)
{
    return work->input + window_start(&shape->product.image, input_pitch(&shape->product),
                                      (unsigned)(work->first + pixel));
}

/* Moves on to the next of the band's `pixels`. Returns 0 after the last. */
INLINE int split_next_windows(const ProductBf16 *shape, WindowsBf16 *work, int pixels, int unit)
{
    work->first += work->pixels;
    work->pixels = least(windows_in_turn(&shape->windows, pixels, unit), pixels - work->first);
    VecI32 smallest = smallness(f32_splat(0));
    for (int pixel = 0; pixel < work->pixels; pixel++)
        split_window(shape, window_input(shape, work, pixel),
                     work->rows + (size_t)pixel * shape->windows.pitch, &smallest);
    work->has_tiny = is_any_tiny(smallest);
    return work->pixels > 0;
}

/* Moves on to `count` rows of one image. */
INLINE void begin_band_bf16(const ProductBf16 *shape, WindowsBf16 *work, const float *input,
                            int row, int count)
{
    void *staged = shape->product.is_staged ? work->rows + shape->windows.staged_at : NULL;
    work->input = band_input_f32(&shape->product, input, staged, row, count);
    work->band_pixel = (size_t)row * shape->product.image.x.out;
    work->first = work->pixels = 0;
}
