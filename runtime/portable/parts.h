/* Grouped and transposed convolutions, as several calls of an ordinary one.
 *
 * A group sees each pixel as a row of as many narrow ones as there are groups, and its window is
 * dilated to meet only its own. A phase of a transposed convolution has only the taps that meet
 * the input, so no zero between the input's pixels is ever multiplied. */
#pragma once

#include "portable/window.h"
#include "shapes/cortex_m/parts.h"

typedef struct {
    const int8_t *weights;
    const int32_t *bias, *scales;
} PartTables;

INLINE void pass_parts(const PartsShape *shape, PartTables *tables, int weight_bytes, int count)
{
    tables->weights += count * weight_bytes;
    tables->bias = tables->bias ? tables->bias + count * shape->bias_words : NULL;
    tables->scales = tables->scales ? tables->scales + count * shape->scale_words : NULL;
}

INLINE void convolve_each_group(const PartsShape *shape, const WindowShape *window,
                                const int8_t *input, PartTables tables, int weight_bytes,
                                int8_t *output, void *scratch, int first, int last)
{
    for (int group = 0; group < shape->groups; group++) {
        shape->convolve(window, input + group * window->image.channels, tables.weights, tables.bias,
                        tables.scales, output + group * shape->result_bytes, scratch, first, last);
        pass_parts(shape, &tables, weight_bytes, 1);
    }
}

SHARED void run_groups(const PartsShape *shape, const void *input, const void *weights,
                       const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                       int first, int last)
{
    PartTables tables = {(const int8_t *)weights, bias, scales};
    convolve_each_group(shape, &shape->window, (const int8_t *)input, tables, shape->weight_bytes,
                        (int8_t *)output, scratch, first, last);
}

/* A phase's rows are not neighbours, so each is a call of its own. */
SHARED void run_phases(const PartsShape *shape, const int32_t *phases, const void *input,
                       const void *weights, const int32_t *bias, const int32_t *scales,
                       void *output, void *scratch, int first, int last)
{
    const WindowShape *whole = &shape->window;
    const AxisShape *y = &whole->image.y, *x = &whole->image.x;
    const Phase *phase = (const Phase *)(const void *)phases;
    PartTables tables = {(const int8_t *)weights, bias, scales};
    WindowShape part = *whole;
    part.to.stride *= x->spread;
    part.output_rows = 1;
    for (int i = 0; i < y->spread * x->spread; i++, phase++) {
        part.image.y.taps = phase->y_taps;
        part.image.x.taps = phase->x_taps;
        part.image.x.pad = phase->x_pad;
        part.image.x.out = phase->x_out;
        part.depth = phase->depth;
        for (int row = first; row < last && phase->x_out > 0; row++) {
            int place = row % y->out;
            if (place % y->spread != i / x->spread)
                continue;
            part.image.y.pad = phase->y_pad + place - place / y->spread;
            int8_t *pixel = (int8_t *)output + i % x->spread * whole->to.stride +
                            ring_offset(row, whole->output_rows, x->out * whole->to.stride);
            convolve_each_group(shape, &part, (const int8_t *)input, tables, phase->weight_bytes,
                                pixel, scratch, row, row + 1);
        }
        pass_parts(shape, &tables, phase->weight_bytes, shape->groups);
    }
}
