/* Float convolutions, and products with a constant matrix, which are 1x1 ones. The input is read
 * where it lies, and taps in the padding are left out. */
#pragma once

#include "kernels/image.h"
#include "portable/tile_f32.h"

struct ConvolutionCall {
    const ConvolutionShape *shape;
    const float *input;
    const void *weights, *scales, *zeros;
    const float *factors, *bias, *residual;
    float *output;
    void *scratch;
};

/* Output pixels that follow one another, through the rows and the images. */
typedef struct {
    int row, x, pixels;
} PixelBatch;

INLINE int filter_depth(const ConvolutionShape *shape)
{
    const ImageShape *image = &shape->image;
    return image->y.taps * image->x.taps * (image->channels / shape->groups);
}

INLINE int panel_width(const ConvolutionShape *shape, int panel)
{
    if (!shape->is_compact)
        return EIGHT;
    return least(shape->filters - panel % ceiling(shape->filters, EIGHT) * EIGHT, EIGHT);
}

/* For constant weights, which are [panel][tap][channel][filter]. */
SHARED const float *fetch_packed(const ConvolutionCall *call, int panel, int at, int count)
{
    (void)count;
    const ConvolutionShape *shape = call->shape;
    size_t before = (size_t)panel * EIGHT;
    if (shape->is_compact && shape->groups > 1)
        before -=
            (size_t)(panel / ceiling(shape->filters, EIGHT)) * (EIGHT - shape->filters % EIGHT);
    return (const float *)call->weights + before * filter_depth(shape) +
           (size_t)at * panel_width(shape, panel);
}

/* For weights that a run computes or trains, which are [filter][tap][channel]. */
SHARED const float *fetch_unpacked(const ConvolutionCall *call, int panel, int at, int count)
{
    const ConvolutionShape *shape = call->shape;
    int panels = ceiling(shape->filters, EIGHT), first = panel % panels * EIGHT;
    size_t filter = (size_t)(panel / panels) * shape->filters + first;
    float *strip = after_totals(&shape->sums, call->scratch);
    gather_strip(strip, (const float *)call->weights + filter * filter_depth(shape) + at, 1,
                 filter_depth(shape), count, shape->filters - first);
    return strip;
}

/* Where a tap falls in the input. That is outside it for padding, and for the gaps of a spread. */
INLINE int spread_source(const AxisShape *axis, int output, int tap)
{
    int source = source_of(axis, output, tap);
    if (axis->spread == 1)
        return source;
    return source >= 0 && source % axis->spread == 0 ? source / axis->spread : -1;
}

/* The same as ring_offset, but quicker for a tensor that is whole. */
INLINE size_t row_offset(int row, int held, size_t size)
{
    return (size_t)(row < held ? row : row % held) * size;
}

/* Passes one row's pixels, from `x` to `end`. The strip meets their inputs from `skipped` elements
 * after the tap on; where taps are joined, the edge of the image may cut that short. */
INLINE void pass_line(FloatTile *tile, const ImageShape *image, const float *line, int x, int end,
                      int tap, int skipped, float *sums)
{
    AxisShape axis = image->x;
    ptrdiff_t channels = image->channels, length = axis.in * channels, depth = tile->depth;
    for (; x < end; x++, sums += EIGHT) {
        ptrdiff_t start = spread_source(&axis, x, tap) * channels + skipped;
        if (start >= 0 && start + depth <= length) {
            pass_strip(tile, line + start, sums);
        } else if (start + depth > 0 && start < length) {
            int before = start < 0 ? (int)-start : 0;
            int reach = (int)(start + depth > length ? length - start : depth);
            multiply_pixel(tile, line + (start + before), sums, before, reach - before);
        }
    }
}

SHARED void pass_batch(const ConvolutionCall *call, FloatTile *tile, const PixelBatch *batch,
                       int tap_y, int tap_x, int skipped)
{
    const ImageShape *image = &call->shape->image;
    int y = batch->row % image->y.out, above = batch->row / image->y.out * image->y.in;
    float *sums = (float *)call->scratch;
    for (int x = batch->x, left = batch->pixels; left > 0; x = 0) {
        int count = least(left, image->x.out - x), source = spread_source(&image->y, y, tap_y);
        if (is_inside(&image->y, source)) {
            size_t line = row_offset(above + source, call->shape->input_rows, row_size(image));
            pass_line(tile, image, call->input + line, x, x + count, tap_x, skipped, sums);
        }
        sums += (size_t)count * EIGHT;
        left -= count;
        if (++y == image->y.out) {
            y = 0;
            above += image->y.in;
        }
    }
    end_strip(tile);
}

INLINE void sum_panel(const ConvolutionCall *call, const PixelBatch *batch, int panel, int group)
{
    const ConvolutionShape *shape = call->shape;
    const ImageShape *image = &shape->image;
    int channels = image->channels / shape->groups, taps = shape->joins_taps ? image->x.taps : 1;
    int width = panel_width(shape, panel);
    Totals totals = begin_totals(&shape->sums, call->scratch, batch->pixels);
    for (int y = 0, at = 0; y < image->y.taps; y++)
        for (int x = 0; x < image->x.taps; x += taps)
            for (int done = 0, count; done < taps * channels; done += count, at += count) {
                count = least(taps * channels - done, shape->sums.strip_depth);
                FloatTile tile;
                begin_strip(&tile, shape->fetch(call, panel, at, count), count, width);
                pass_batch(call, &tile, batch, y, x, group * channels + done);
                count_strip(&totals, count);
            }
    end_totals(&totals);
}

/* The tables have their entries from `lane` on, and the result its channels from `channel` on. */
SHARED void finish_batch(const ConvolutionCall *call, const PixelBatch *batch, int lane,
                         int channel, int filters)
{
    const ConvolutionShape *shape = call->shape;
    const FinishShape *finish = &shape->sums.finish;
    float *sums = (float *)call->scratch;
    size_t width = shape->image.x.out;
    Destination to = {call->factors ? call->factors + lane : NULL,
                      call->bias ? call->bias + lane : NULL, NULL, NULL, filters};
    for (int row = batch->row, x = batch->x, left = batch->pixels; left > 0; x = 0) {
        int rows = rows_in_line(row, left, shape->output_rows);
        if (call->residual) {
            rows = rows_in_line(row, rows, shape->residual_rows);
            to.residual = call->residual + channel +
                          (row_offset(row, shape->residual_rows, width) + x) * finish->channels;
        }
        to.output = call->output + channel +
                    (row_offset(row, shape->output_rows, width) + x) * finish->stride;
        int count = rows * width - x < (size_t)left ? (int)(rows * width) - x : left;
        finish_pixels(&shape->sums, &to, sums, count);
        sums += (size_t)count * EIGHT;
        left -= count;
        row += rows;
    }
}

SHARED void convolve_f32(const ConvolutionShape *shape, const float *input, const void *weights,
                         const void *scales, const void *zeros, const float *factors,
                         const float *bias, const float *residual, float *output, void *scratch,
                         int first, int last)
{
    ConvolutionCall call = {shape,   input, weights,  scales, zeros,
                            factors, bias,  residual, output, scratch};
    const SumsShape *sums = &shape->sums;
    int width = shape->image.x.out, in_group = ceiling(shape->filters, EIGHT);
    int panels = shape->groups * in_group, end = first_panel(sums, panels, sums->part + 1);
    for (int pixel = first * width, count; pixel < last * width; pixel += count) {
        count = least(last * width - pixel, sums->batch);
        PixelBatch batch = {pixel / width, pixel % width, count};
        for (int panel = first_panel(sums, panels, sums->part); panel < end; panel++) {
            int group = panel / in_group, filter = panel % in_group * EIGHT;
            sum_panel(&call, &batch, panel, group);
            finish_batch(&call, &batch, panel * EIGHT, group * shape->filters + filter,
                         shape->filters - filter);
        }
    }
}
