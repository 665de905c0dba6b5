/* Float depthwise convolutions, for eight channels of a batch of pixels at a time. Weights are
 * packed as [panel][tap][8]. Where the channels do not fill the last panel, it moves back to end
 * with them. */
#pragma once

#include "portable/columns.h"
#include "portable/convolution_f32.h"

/* Adds `taps` taps, whose inputs lie `step` apart. */
INLINE void add_taps(float *sums, const float *input, size_t step, const float *weights, int taps)
{
    float held[EIGHT];
    copy_eight(held, sums);
    for (size_t at = 0, end = taps * step; at != end; at += step, weights += EIGHT)
        UNROLLED (i, EIGHT)
            held[i] += (input + at)[i] * weights[i];
    copy_eight(sums, held);
}

/* Adds one row of the window to each of `count` pixels' sums. */
SHARED void add_window_row(const ImageShape *image, const float *line, const float *weights, int x,
                           int count, float *sums)
{
    AxisShape axis = image->x;
    size_t channels = image->channels;
    for (int end = x + count; x < end; x++, sums += EIGHT) {
        int left = source_of(&axis, x, 0);
        Columns inside = {0, axis.taps};
        if (left < 0 || left + span_of(&axis, 1) > axis.in)
            inside = columns_inside(&axis, x);
        if (inside.first < inside.end)
            add_taps(sums, line + source_of(&axis, x, inside.first) * channels,
                     axis.dilation * channels, weights + (size_t)inside.first * EIGHT,
                     inside.end - inside.first);
    }
}

/* The batch lies in one row. */
INLINE void sum_channels(const ConvolutionCall *call, const PixelBatch *batch, int panel)
{
    const ImageShape *image = &call->shape->image;
    int y = batch->row % image->y.out, above = batch->row / image->y.out * image->y.in;
    int channel = least(panel * EIGHT, image->channels - EIGHT);
    size_t each = (size_t)image->x.taps * EIGHT;
    const float *weights = (const float *)call->weights + each * image->y.taps * panel;
    float *sums = begin_totals(&call->shape->sums, call->scratch, batch->pixels).sums;
    for (int tap = 0; tap < image->y.taps; tap++) {
        int source = source_of(&image->y, y, tap);
        if (!is_inside(&image->y, source))
            continue;
        size_t line = row_offset(above + source, call->shape->input_rows, row_size(image));
        add_window_row(image, call->input + line + channel, weights + tap * each, batch->x,
                       batch->pixels, sums);
    }
    /* Lanes that the panel before has finished are dropped. */
    size_t repeated = (size_t)(panel * EIGHT - channel);
    if (repeated)
        memmove(sums, sums + repeated, ((size_t)batch->pixels * EIGHT - repeated) * sizeof *sums);
}

SHARED void convolve_depthwise_f32(const ConvolutionShape *shape, const float *input,
                                   const float *weights, const float *bias, const float *residual,
                                   float *output, void *scratch, int first, int last)
{
    ConvolutionCall call = {shape, input, weights,  NULL,   NULL,
                            NULL,  bias,  residual, output, scratch};
    int width = shape->image.x.out, channels = shape->image.channels;
    for (int row = first; row < last; row++)
        for (int x = 0; x < width; x += shape->sums.batch) {
            PixelBatch batch = {row, x, least(width - x, shape->sums.batch)};
            for (int channel = 0; channel < channels; channel += EIGHT) {
                sum_channels(&call, &batch, channel / EIGHT);
                finish_batch(&call, &batch, channel, channel, channels - channel);
            }
        }
}
