/* A float convolution with compressed weights, [filter][tap][channel]. A strip of eight filters is
 * widened into scratch, where a run of pixels shares it. */
#pragma once

#include "cortex_m/halves.h"
#include "cortex_m/product_f32.h"
#include "shapes/cortex_m/widened_f32.h"

/* Weights `at` to `at + count` of one filter, into its lane of the strip. */
INLINE void widen_lane(Held held, const void *filter, float zero, int at, int count, float *to)
{
    const uint8_t *codes = (const uint8_t *)filter + at;
    const uint16_t *halves = (const uint16_t *)filter + at;
    const float *end = to + count * FLOAT_FILTERS;
    if (held == HELD_UINT8)
        for (; to < end; to += FLOAT_FILTERS)
            *to = (float)*codes++ - zero;
    else if (held == HELD_FLOAT16)
        for (; to < end; to += FLOAT_FILTERS)
            *to = widened_float16(*halves++);
    else
        for (; to < end; to += FLOAT_FILTERS)
            *to = float_of_bits((uint32_t)*halves++ << 16);
}

typedef struct {
    const WidenedShape *shape;
    const uint8_t *weights;
    const float *zeros; /* for each filter */
    float *strip, *sums;
    int filter, left, pixels;
} WidenedRun;

/* Lanes past the last filter repeat it. */
SHARED void widen_filters(const WidenedRun *run, int at, int count)
{
    const WidenedShape *shape = run->shape;
    for (int lane = 0; lane < FLOAT_FILTERS; lane++) {
        int filter = least(run->filter + lane, shape->floats.filters - 1);
        widen_lane(shape->held, run->weights + filter * shape->filter_bytes,
                   run->zeros ? run->zeros[filter] : 0, at, count, run->strip + lane);
    }
}

/* The strip starts `skipped` elements after tap `tap`, and what it multiplies lies together. */
SHARED void add_strip(const WidenedRun *run, const float *line, int tap, int skipped, int count)
{
    const ImageShape *image = &run->shape->floats.image;
    int start = source_of(&image->x, run->left, tap) * image->channels + skipped;
    int step = image->x.stride * image->channels, length = (int)row_size(image);
    for (int pixel = 0; pixel < run->pixels; pixel++, start += step) {
        int first = most(start, 0), end = least(start + count, length);
        if (first < end)
            add_dense(run->sums + pixel * FLOAT_FILTERS, line + first,
                      run->strip + (first - start) * FLOAT_FILTERS, end - first);
    }
}

INLINE void sum_pixels(const WidenedRun *run, const int8_t *const *lines)
{
    const ImageShape *image = &run->shape->floats.image;
    int together = image->x.dilation == 1 ? image->x.taps : 1, depth = together * image->channels;
    for (int i = 0; i < run->pixels * FLOAT_FILTERS; i++) {
        run->sums[i] = 0;
        __asm__("" : : : "memory"); /* or this becomes a call of memset */
    }
    for (int y = 0; y < image->y.taps; y++)
        for (int tap = 0; lines[y] && tap < image->x.taps; tap += together)
            for (int done = 0; done < depth; done += STRIP_DEPTH) {
                int count = least(depth - done, STRIP_DEPTH);
                widen_filters(run, (y * image->x.taps + tap) * image->channels + done, count);
                add_strip(run, (const float *)(const void *)lines[y], tap, done, count);
            }
}

SHARED void widened_f32(const WidenedShape *widened, const float *input, const void *weights,
                        const float *zeros, const float *factors, const float *bias,
                        const float *residual, float *output, void *scratch, int first, int last)
{
    const FloatShape *shape = &widened->floats;
    const ImageShape *image = &shape->image;
    const int8_t **lines = (const int8_t **)scratch;
    float *strip = (float *)(void *)(lines + image->y.taps);
    WidenedRun run = {
        widened, (const uint8_t *)weights, zeros, strip, strip + STRIP_DEPTH * FLOAT_FILTERS, 0, 0,
        0};
    int width = image->x.out, filters = shape->filters;
    for (int row = first; row < last; row++) {
        find_lines(image, input, shape->input_rows, (int)(row_size(image) * sizeof *input), row,
                   lines);
        float *results = output + ring_offset(row, shape->output_rows, width * shape->stride);
        size_t added = residual ? ring_offset(row, shape->residual_rows, width * filters) : 0;
        for (run.left = 0; run.left < width; run.left += STRIP_PIXELS)
            for (run.filter = 0; run.filter < filters; run.filter += FLOAT_FILTERS) {
                int count = least(FLOAT_FILTERS, filters - run.filter);
                run.pixels = least(width - run.left, STRIP_PIXELS);
                sum_pixels(&run, lines);
                float *sums = run.sums;
                for (int x = run.left; x < run.left + run.pixels; x++, sums += FLOAT_FILTERS) {
                    for (int i = 0; factors && i < count; i++)
                        sums[i] *= factors[run.filter + i];
                    finish_floats(shape, sums, bias + run.filter,
                                  residual ? residual + added + x * filters + run.filter : NULL,
                                  results + x * shape->stride + run.filter, count);
                }
            }
    }
}
