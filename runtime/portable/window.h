/* What the kernels with a sliding window share. A tensor may be a ring that holds only some rows.
 */
#pragma once

#include "portable/columns.h"
#include "portable/narrow.h"
#include "shapes/cortex_m/window.h"

typedef struct {
    const WindowShape *shape;
    const int8_t *input, *weights;
    const int32_t *bias, *scales;
    int8_t *output;
    const int8_t **lines; /* the start of the scratch: each row of the window, or NULL in padding */
} WindowCall;

/* Tensors of int8 and of uint8 both arrive here. */
INLINE WindowCall window_call(const WindowShape *shape, const void *input, const void *weights,
                              const int32_t *bias, const int32_t *scales, void *output,
                              void *scratch)
{
    return (WindowCall){shape,  (const int8_t *)input, (const int8_t *)weights, bias,
                        scales, (int8_t *)output,      (const int8_t **)scratch};
}

SHARED void find_lines(const ImageShape *image, const void *input, int held, int row_bytes, int row,
                       const int8_t **lines)
{
    const AxisShape *y = &image->y;
    int before = row / y->out, source = source_of(y, row - before * y->out, 0);
    int height = y->in, dilation = y->dilation;
    before *= height;
    for (const int8_t **end = lines + y->taps; lines < end; lines++, source += dilation)
        *lines = (unsigned)source < (unsigned)height
                     ? (const int8_t *)input + ring_offset(before + source, held, row_bytes)
                     : NULL;
}

INLINE void enter_row(const WindowCall *call, int row)
{
    const ImageShape *image = &call->shape->image;
    find_lines(image, call->input, call->shape->input_rows, (int)row_size(image), row, call->lines);
}

INLINE void *after_lines(const WindowCall *call)
{
    return call->lines + call->shape->image.y.taps;
}

INLINE int8_t *output_row(const WindowCall *call, int row)
{
    const WindowShape *shape = call->shape;
    return call->output +
           ring_offset(row, shape->output_rows, shape->image.x.out * shape->to.stride);
}
