/* Finishes sums of bfloat16 products. Those go wrong at both ends of a float's range: the largest
 * inputs round to infinity, an infinity leaves NaN for its further terms, and subnormals are
 * flushed. So a vector of sums is computed again in float32 if one is huge or not finite, or is
 * tiny and has a tiny input. That depends on nothing but its own window, so threads change no bit.
 */
#pragma once

#include "kernels/windows_bf16.h"

/* The bits of floats. From 2^64 on, a square overflows. With weights of up to 2^40, all that tiny
 * inputs can lose is far below the last bit of 2^-42. */
enum { LARGEST_FLOAT = 0x7f7fffff, TINY_SUM = (127 - 42) << 23 };

INLINE const float *window_tap(const ProductBf16 *shape, const float *window, int tap)
{
    const ImageShape *image = &shape->product.image;
    return window +
           run_start(image, input_pitch(&shape->product), tap / image->x.taps, tap % image->x.taps);
}

INLINE int window_has_tiny(const ProductBf16 *shape, const float *window)
{
    const ImageShape *image = &shape->product.image;
    VecI32 smallest = smallness(f32_splat(0));
    for (int tap = 0; tap < image->y.taps * image->x.taps; tap++)
        for (int i = 0; i < image->channels; i += LANES)
            smallest = i32_maximum(smallest, smallness(f32_load(window_tap(shape, window, tap) + i,
                                                                image->channels - i)));
    return is_any_tiny(smallest);
}

INLINE VecF32 weights_as_floats(const ProductBf16 *shape, const float *filters, size_t step)
{
    size_t width = (size_t)shape->product.tiling.panel * LANES;
    if (shape->windows.terms > 1)
        return f32_load(filters + step * width, LANES);
    VecU32 pairs = (VecU32)f32_load(filters + step / 2 * width, LANES);
    return (VecF32)(step % 2 ? pairs & 0xffff0000U : pairs << 16);
}

INLINE VecF32 sum_in_float32(const ProductBf16 *shape, const float *window, const float *filters)
{
    const ImageShape *image = &shape->product.image;
    VecF32 sum = f32_splat(0), room[1][SUM_LEVELS];
    LongSum total = long_sum_begin(room, 1, PRODUCT_BLOCK);
    size_t step = 0;
    for (int tap = 0; tap < image->y.taps * image->x.taps; tap++) {
        const float *from = window_tap(shape, window, tap);
        for (int i = 0; i < image->channels; i++, step++) {
            sum = f32_fma(f32_splat(from[i]), weights_as_floats(shape, filters, step), sum);
            long_sum_step(&total, &sum, window_depth(image) > SHORT_PRODUCT);
        }
    }
    long_sum_end(&total, &sum);
    return sum;
}

INLINE size_t output_pixel(const WindowsBf16 *work, int pixel)
{
    return work->band_pixel + work->first + pixel;
}

/* Rare, and so kept out of the layers' own code. The sums are [tile.pixels][vectors]. */
static NOINLINE __attribute__((unused)) void
finish_doubtful(ProductBf16 shape, WindowsBf16 work, const VecF32 *sums, int vectors, Tile tile)
{
    for (int row = 0; row < tile.pixels; row++)
        for (int v = 0; v * LANES < tile.channels; v++) {
            const float *window = window_input(&shape, &work, tile.pixel + row);
            int channel = tile.channel + v * LANES;
            VecF32 sum = sums[row * vectors + v];
            int is_tiny = any_above(~((VecU32)sum & INT32_MAX), ~(uint32_t)TINY_SUM);
            if (any_above((VecU32)(sum * sum), LARGEST_FLOAT) ||
                (is_tiny && window_has_tiny(&shape, window)))
                sum = sum_in_float32(
                    &shape, window,
                    (const float *)work.weights +
                        filters_start(&shape.product.tiling, shape.windows.words, channel / LANES));
            finish_f32(&shape.product.finish, sum + f32_load(work.bias + channel, LANES),
                       work.residual, work.output, output_pixel(&work, tile.pixel + row), channel,
                       tile.channels - v * LANES);
        }
}

INLINE void finish_rows_bf16(const ProductBf16 *shape, const WindowsBf16 *work, const VecF32 *sums,
                             int rows, int vectors, Tile tile, int channels)
{
    const FinishShape *finish = &shape->product.finish;
    size_t pixel = output_pixel(work, tile.pixel);
    UNROLLED (row, rows)
        UNROLLED (v, ceiling(channels, LANES)) {
            int channel = tile.channel + v * LANES;
            if (row < tile.pixels)
                finish_ungated_f32(
                    finish, sums[row * vectors + v] + f32_load(work->bias + channel, LANES),
                    work->residual, work->output, pixel + row, channel, channels - v * LANES);
        }
    finish_gates_f32(finish, work->output, pixel, tile.pixels, tile.channel, channels);
}

/* The sums are [rows][vectors], which are constants. The last block may be narrower. */
INLINE void finish_bf16(const ProductBf16 *shape, const WindowsBf16 *work, const VecF32 *sums,
                        int rows, int vectors, Tile tile)
{
    int filters = shape->product.tiling.filters, width = vectors * LANES;
    VecF32 squares[2] = {f32_splat(0), f32_splat(0)};
    UNROLLED (i, rows * vectors)
        squares[i % 2] = f32_fma(sums[i], sums[i], squares[i % 2]);
    if (__builtin_expect(
            work->has_tiny | any_above((VecU32)(squares[0] + squares[1]), LARGEST_FLOAT), 0)) {
        VecF32 stored[MAX_TILE];
        UNROLLED (i, rows * vectors)
            stored[i] = sums[i];
        finish_doubtful(*shape, *work, stored, vectors, tile);
    } else if (filters >= width && tile.channels == width) {
        finish_rows_bf16(shape, work, sums, rows, vectors, tile, width);
    } else {
        finish_rows_bf16(shape, work, sums, rows, vectors, tile, filters % width);
    }
}
