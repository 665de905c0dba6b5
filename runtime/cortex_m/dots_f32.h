/* A float matrix product, or 1x1 convolution, with compressed weights, [filter][channel]. A row of
 * a matrix counts as a pixel. There is a kernel for each kind of codes. */
#pragma once

#include "cortex_m/dot_steps.h"
#include "cortex_m/product_f32.h"

typedef struct {
    const DotsShape *shape;
    const uint8_t *codes, *zeros;
    const void *scales;
    const float *factors, *bias;
    float *scratch;
} DotsCall;

/* Pixels that follow one another in all three tensors. */
typedef struct {
    const float *input, *residual;
    float *output;
    int count;
} DotPixels;

/* Some weights of one filter, which have one scale and one zero point. */
typedef struct {
    const uint8_t *codes;
    int count, zero;
    float scale;
} DotSpan;

INLINE float held_scale(Held held, const void *scales, int at)
{
    if (held == HELD_FLOAT32)
        return ((const float *)scales)[at];
    uint32_t half = ((const uint16_t *)scales)[at];
    return held == HELD_FLOAT16 ? widened_float16(half) : float_of_bits(half << 16);
}

/* The span that follows the first `done` weights. */
INLINE DotSpan dot_span_at(Codes kind, const DotsCall *call, int filter, int done)
{
    const DotsShape *shape = call->shape;
    int bytes = kind == CODES_UINT8 ? done : kind == CODES_UINT4 ? done >> 1 : done * 2;
    DotSpan span = {call->codes + filter * shape->filter_bytes + bytes,
                    least(shape->span, shape->floats.image.channels - done), shape->zero, 1};
    return span;
}

/* Blocks are counted through all filters. */
INLINE DotSpan with_block(Codes kind, const DotsCall *call, DotSpan span, int block)
{
    if (kind == CODES_UINT8 || kind == CODES_UINT4) {
        span.zero = call->zeros ? call->zeros[block] : span.zero;
        span.scale = held_scale(call->shape->scales_as, call->scales, block);
    }
    return span;
}

INLINE void clear_sums(float *sums, int count)
{
    for (int i = 0; i < count; i++) {
        sums[i] = 0;
        __asm__("" : : : "memory"); /* or this becomes a call of memset */
    }
}

INLINE float dot_span(Codes kind, DotSpan span, const float *input)
{
    int steps = (int)((unsigned)span.count / DOT_STEP);
    float sum = steps ? dot_steps(kind, span.codes, span.zero, input, steps) : 0;
    for (int at = steps * DOT_STEP; at < span.count; at++)
        sum += weight_at(kind, span.codes, span.zero, (unsigned)at) * input[at];
    return sum * span.scale;
}

/* Adds to each pixel's total. The partial sums are zero before and after. */
INLINE void add_span(Codes kind, DotSpan span, const float *input, int pixels, int depth,
                     float *sums, float *totals)
{
    int steps = (int)((unsigned)span.count / DOT_STEP);
    if (steps)
        add_steps(kind, span.codes, span.zero, input, steps, sums, pixels, depth);
    for (int at = steps * DOT_STEP; at < span.count; at++) {
        float weight = weight_at(kind, span.codes, span.zero, (unsigned)at);
        for (int pixel = 0; pixel < pixels; pixel++)
            sums[pixel * LANES_USED] += weight * input[pixel * depth + at];
    }
    for (const float *end = totals + pixels; totals < end; totals++, sums += LANES_USED) {
        float sum = sums[0];
        UNROLLED (lane, LANES_USED) {
            sum = lane ? sum + sums[lane] : sum;
            sums[lane] = 0;
        }
        *totals += sum * span.scale;
        __asm__("" : : : "memory"); /* or the zeros become a call of memset */
    }
}

/* Adds one span of each of `count` filters to their totals. */
INLINE void dot_spans(Codes kind, const DotsCall *call, const float *input, int filter, int count,
                      int block, int done, float *totals)
{
    int filter_bytes = call->shape->filter_bytes, blocks = call->shape->blocks;
    DotSpan span = dot_span_at(kind, call, filter, done);
    block += filter * blocks;
    for (const float *end = totals + count; totals < end; totals++, block += blocks) {
        *totals += dot_span(kind, with_block(kind, call, span, block), input);
        span.codes += filter_bytes;
    }
}

INLINE void dot_one_pixel(Codes kind, const DotsCall *call, const DotPixels *pixel)
{
    const DotsShape *shape = call->shape;
    float *totals = call->scratch;
    for (int filter = 0; filter < shape->floats.filters; filter += DOT_FILTERS) {
        int count = least(shape->floats.filters - filter, DOT_FILTERS);
        clear_sums(totals, count);
        for (int done = 0, block = 0; done < shape->floats.image.channels; done += shape->span) {
            dot_spans(kind, call, pixel->input + done, filter, count, block, done, totals);
            block += shape->blocks > 1;
        }
        for (int i = 0; call->factors && i < count; i++)
            totals[i] *= call->factors[filter + i];
        finish_floats(&shape->floats, totals, call->bias + filter,
                      pixel->residual ? pixel->residual + filter : NULL, pixel->output + filter,
                      count);
    }
}

/* Leaves the totals zero. */
SHARED void finish_dots(const DotsCall *call, const DotPixels *pixels, int filter, float *totals)
{
    const FloatShape *shape = &call->shape->floats;
    float factor = call->factors ? call->factors[filter] : 1, bias = call->bias[filter];
    float low = shape->low, high = shape->high, *output = pixels->output + filter;
    for (int pixel = 0; pixel < pixels->count; pixel++, output += shape->stride) {
        float value = totals[pixel] * factor + bias;
        if (pixels->residual)
            value += pixels->residual[pixel * shape->filters + filter];
        totals[pixel] = 0;
        value = value < low ? low : value;
        *output = value > high ? high : value;
    }
}

INLINE void dot_pixels(Codes kind, const DotsCall *call, const DotPixels *pixels)
{
    const DotsShape *shape = call->shape;
    int depth = shape->floats.image.channels;
    float *totals = call->scratch, *sums = totals + pixels->count;
    clear_sums(totals, pixels->count * (1 + LANES_USED));
    for (int filter = 0; filter < shape->floats.filters; filter++) {
        int block = filter * shape->blocks;
        for (int done = 0; done<depth; done += shape->span, block += shape->blocks> 1) {
            DotSpan span = with_block(kind, call, dot_span_at(kind, call, filter, done), block);
            add_span(kind, span, pixels->input + done, pixels->count, depth, sums, totals);
        }
        finish_dots(call, pixels, filter, totals);
    }
}

typedef void DotFilters(const DotsCall *call, const DotPixels *pixels);

SHARED void dot_rows(const DotsCall *call, DotFilters *dot, DotPixels all, int first, int last)
{
    const FloatShape *shape = &call->shape->floats;
    int width = shape->image.x.out, depth = shape->image.channels;
    for (int row = first, rows; row < last; row += rows) {
        rows = rows_in_line(row, last - row, shape->input_rows);
        rows = rows_in_line(row, rows, shape->output_rows);
        DotPixels some = {all.input + ring_offset(row, shape->input_rows, width * depth), NULL,
                          all.output + ring_offset(row, shape->output_rows, width * shape->stride),
                          0};
        if (all.residual) {
            rows = rows_in_line(row, rows, shape->residual_rows);
            some.residual =
                all.residual + ring_offset(row, shape->residual_rows, width * shape->filters);
        }
        for (int left = rows * width; left > 0; left -= some.count) {
            some.count = least(left, DOT_PIXELS);
            dot(call, &some);
            some.input += some.count * depth;
            some.output += some.count * shape->stride;
            some.residual = some.residual ? some.residual + some.count * shape->filters : NULL;
        }
    }
}

#define DOTS_KERNEL(name, kind)                                                              \
    SHARED void name##_filters(const DotsCall *call, const DotPixels *pixels)                \
    {                                                                                        \
        if (pixels->count == 1)                                                              \
            dot_one_pixel(kind, call, pixels);                                               \
        else                                                                                 \
            dot_pixels(kind, call, pixels);                                                  \
    }                                                                                        \
    SHARED void name(const DotsShape *shape, const float *input, const void *codes,          \
                     const void *scales, const uint8_t *zeros, const float *factors,         \
                     const float *bias, const float *residual, float *output, void *scratch, \
                     int first, int last)                                                    \
    {                                                                                        \
        DotsCall call = {shape, (const uint8_t *)codes, zeros, scales, factors,              \
                         bias,  (float *)scratch};                                           \
        DotPixels all = {input, residual, output, 0};                                        \
        dot_rows(&call, name##_filters, all, first, last);                                   \
    }

DOTS_KERNEL(dots_uint8_f32, CODES_UINT8)
DOTS_KERNEL(dots_uint4_f32, CODES_UINT4)
DOTS_KERNEL(dots_float16_f32, CODES_FLOAT16)
DOTS_KERNEL(dots_bfloat16_f32, CODES_BFLOAT16)
