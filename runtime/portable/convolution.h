/* 8-bit convolutions and matrix products, as far as all cores do them alike. A few pixels' windows
 * are staged in scratch, and all the weights then stream past them from flash. */
#pragma once

#include "portable/parts.h"

/* Output pixels that follow one another in memory. */
typedef struct {
    int row, x; /* of the next */
    int pixels;
    int8_t *output;
    const int8_t *input; /* their own pixels, if those are their windows as they stand; or NULL */
} Span;

INLINE Span span_from(const WindowCall *call, int *first, int last, int pointwise)
{
    const WindowShape *shape = call->shape;
    int rows = rows_in_line(*first, last - *first, shape->output_rows);
    Span span = {*first, 0, 0, output_row(call, *first), NULL};
    if (pointwise) {
        rows = rows_in_line(*first, rows, shape->input_rows);
        span.input =
            call->input + ring_offset(*first, shape->input_rows, (int)row_size(&shape->image));
    }
    span.pixels = rows * shape->image.x.out;
    *first += rows;
    return span;
}

/* Leaves the lines at those of the pixels that it passes, which lie in one row. */
INLINE void advance_span(const WindowCall *call, Span *span, int pixels)
{
    if (span->x == 0)
        enter_row(call, span->row++);
    span->x = span->x + pixels < call->shape->image.x.out ? span->x + pixels : 0;
}

/* How many of the next pixels lie in one row, with windows that are one run of bytes in each line.
 * Such pixels can be staged together. */
INLINE int pixels_inside(const WindowShape *shape, const Span *span)
{
    const AxisShape *x = &shape->image.x;
    int left = source_of(x, span->x, 0), room = x->in - x->taps - left;
    if (left < 0 || room < 0 || x->dilation > 1)
        return 0;
    return least(room / x->stride + 1, x->out - span->x);
}

/* The same for windows that are one run in each tap. */
INLINE int dilated_pixels_inside(const WindowShape *shape, const Span *span)
{
    const AxisShape *x = &shape->image.x;
    int left = source_of(x, span->x, 0), room = x->in - span_of(x, 1) - left;
    return left < 0 || room < 0 ? 0 : least(room / x->stride + 1, x->out - span->x);
}

/* Passes such pixels, and returns where the first one's window starts in its lines. */
INLINE int pass_inside(const WindowCall *call, Span *span, int pixels)
{
    const ImageShape *image = &call->shape->image;
    int offset = source_of(&image->x, span->x, 0) * image->channels;
    advance_span(call, span, pixels);
    return offset;
}

/* These stage `count` elements, and return the place of the next. */
typedef void *PutRun(void *place, const int8_t *from, int count, int spacing);
typedef void *PutPadding(void *place, int value, int count, int spacing);

/* Stages the window of the span's next pixel, and moves on from it. */
INLINE void *gather_with(const WindowCall *call, Span *span, void *place, int spacing, PutRun *put,
                         PutPadding *pad)
{
    const ImageShape *image = &call->shape->image;
    int x = span->x, channels = image->channels, taps = image->x.taps, zero = call->shape->zero;
    advance_span(call, span, 1);

    const int8_t **line = call->lines, **end = line + image->y.taps;
    int left = source_of(&image->x, x, 0), run = taps * channels;
    if (image->x.dilation == 1 && left >= 0 && left + taps <= image->x.in) {
        int offset = left * channels;
        do
            place =
                *line ? put(place, *line + offset, run, spacing) : pad(place, zero, run, spacing);
        while (++line < end);
        return place;
    }
    Columns inside = columns_inside(&image->x, x);
    int before = inside.first * channels, after = (taps - inside.end) * channels;
    int offset = (left + inside.first * image->x.dilation) * channels;
    int middle = run - before - after, step = image->x.dilation * channels;
    do {
        if (!*line || !middle) {
            place = pad(place, zero, run, spacing);
            continue;
        }
        if (before)
            place = pad(place, zero, before, spacing);
        const int8_t *from = *line + offset;
        if (step == channels)
            place = put(place, from, middle, spacing);
        else
            for (int tap = 0; tap < inside.end - inside.first; tap++)
                place = put(place, from + tap * step, channels, spacing);
        if (after)
            place = pad(place, zero, after, spacing);
    } while (++line < end);
    return place;
}

INLINE void *put_bytes(void *place, const int8_t *from, int count, int spacing)
{
    (void)spacing;
    copy_bytes((int8_t *)place, from, count);
    return (int8_t *)place + count;
}

INLINE void *pad_bytes(void *place, int value, int count, int spacing)
{
    (void)spacing;
    fill_bytes((int8_t *)place, value, count);
    return (int8_t *)place + count;
}

/* The next window. What follows it, up to the depth, meets weights of zero. */
SHARED void gather_bytes(const WindowCall *call, Span *span, int8_t *patch)
{
    gather_with(call, span, patch, 0, put_bytes, pad_bytes);
}

/* The same for any input, as signed bytes and once for each term. */
SHARED void gather_any(const WindowCall *call, Span *span, int8_t *patch)
{
    const WindowShape *shape = call->shape;
    int count = shape->image.y.taps * shape->image.x.taps * shape->image.channels;
    gather_bytes(call, span, patch);
    for (int i = 0; shape->flip && i < count; i++)
        patch[i] = (int8_t)(patch[i] ^ INT8_MIN);
    for (int term = 1; term < shape->terms; term++)
        copy_bytes(patch + term * count, patch, count);
}

/* The next pixel of a pointwise span, copied so that a kernel can read up to its depth. */
INLINE void copy_pixel(const WindowCall *call, Span *span, int8_t *patch)
{
    copy_bytes(patch, span->input, call->shape->image.channels);
    span->input += call->shape->image.channels;
}

/* Narrows sums[pixel][group], which belong to the filters from `first` on. */
INLINE void narrow_tile(const WindowCall *call, const int32_t *sums, int8_t *output, int pixels,
                        int first, int group)
{
    const WindowShape *shape = call->shape;
    for (; pixels > 0; pixels--, sums += group, output += shape->to.stride)
        narrow_sums(&shape->to, sums, call->scales ? call->scales + 2 * first : NULL, output, first,
                    least(group, shape->filters - first));
}
