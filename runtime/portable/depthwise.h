/* 8-bit depthwise convolutions, as far as all cores do them alike. Pixels whose windows meet the
 * same padding form a stretch, which one list of taps describes, whatever the window's size, stride
 * and dilation. Weights are packed as [block of channels][term][tap][channel]. Where the channels
 * do not fill the last block, it moves back to end with them. */
#pragma once

#include "portable/window.h"

typedef struct {
    const int8_t *input; /* of the stretch's first pixel */
    int detail;          /* the kernel's own */
} Tap;

typedef struct {
    const Tap *taps;
    int count;
    int pixels, step; /* from one pixel's input to the next */
    int8_t *output;
} Stretch;

/* Lists the taps of one pixel, and returns their number. */
typedef int ListTaps(const WindowCall *call, Tap *taps, int left, Columns inside);
typedef void MultiplyStretch(const WindowCall *call, const Stretch *stretch, void *context);

INLINE void for_each_stretch(const WindowCall *call, int first, int last, ListTaps *list,
                             MultiplyStretch *multiply, void *context)
{
    const WindowShape *shape = call->shape;
    const AxisShape *axis = &shape->image.x;
    Tap *taps = (Tap *)after_lines(call);
    Stretch stretch = {taps, 0, 0, axis->stride * shape->image.channels, NULL};
    for (int row = first; row < last; row++) {
        enter_row(call, row);
        int8_t *output = stretch.output = output_row(call, row);
        for (int x = 0; x < axis->out; x += stretch.pixels) {
            int left = source_of(axis, x, 0), room = axis->in - span_of(axis, 1) - left;
            Columns inside = {0, axis->taps};
            stretch.pixels = 1;
            if (left >= 0 && room >= 0)
                stretch.pixels = least(room / axis->stride + 1, axis->out - x);
            else
                inside = columns_inside(axis, x);
            stretch.count = list(call, taps, left, inside);
            multiply(call, &stretch, context);
            stretch.output += stretch.pixels * shape->to.stride;
        }
        if (is_left_to_clamp(&shape->to))
            clamp_pixels(&shape->to, output, axis->out, shape->filters);
    }
}

/* Leaves out the taps in padding. The detail is the tap's place in a block of weights. */
INLINE int list_taps_inside(const WindowCall *call, Tap *taps, int left, Columns inside, int block)
{
    const ImageShape *image = &call->shape->image;
    int step = image->x.dilation * image->channels, width = image->x.taps * block;
    int offset = left * image->channels + inside.first * step;
    int place = inside.first * block, count = inside.end - inside.first;
    Tap *tap = taps;
    for (int term = call->shape->terms; term > 0 && count > 0; term--)
        for (const int8_t **line = call->lines, **end = line + image->y.taps; line < end;
             line++, place += width) {
            if (!*line)
                continue;
            Tap next = {*line + offset, place};
            for (const Tap *last = tap + count; tap != last;
                 next.input += step, next.detail += block)
                *tap++ = next;
        }
    return (int)(tap - taps);
}
