/* A window sliding over channels-last images. A kernel's rows are the output rows of all images. */
#pragma once

#include "shapes/image.h"
#include "simd/compiler.h"

/* The padded input that `outputs` adjacent windows cover. */
INLINE int span_of(const AxisShape *axis, int outputs)
{
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* Where a tap of an output's window falls in the input, if the spread is 1. */
INLINE int source_of(const AxisShape *axis, int output, int tap)
{
    return output * axis->stride + tap * axis->dilation - axis->pad;
}

INLINE int is_inside(const AxisShape *axis, int source)
{
    return source >= 0 && source < axis->in;
}

/* In elements: one row of the input, and the start of the image that an output row belongs to. */
INLINE size_t row_size(const ImageShape *image)
{
    return (size_t)image->x.in * image->channels;
}

INLINE size_t image_start(const ImageShape *image, int row)
{
    return (size_t)(row / image->y.out) * image->y.in * row_size(image);
}
