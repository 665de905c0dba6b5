/* Copies the input of a band of output rows into scratch, padded and in the type that a kernel
 * multiplies, so that the kernel itself has no edge cases. */
#pragma once

#include "kernels/image.h"
#include "shapes/elements.h"
#include "simd/vector.h"

INLINE void stage_padding(const Elements *elements, void *staged, size_t at, int count)
{
    if (elements->staged_as == STAGED_FLOATS) {
        memset((float *)staged + at, 0, (size_t)count * sizeof(float));
        return;
    }
    if (elements->staged_as == STAGED_UNSIGNED_BYTES) {
        memset((uint8_t *)staged + at, elements->zero + 128 * elements->is_signed, (size_t)count);
        return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        ((DotInput *)staged)[at + i] = dot_input((uint8_t)elements->zero, elements->is_signed);
}

INLINE void stage_copy(const Elements *elements, void *staged, size_t at, const void *input,
                       size_t from, int count)
{
    if (elements->staged_as == STAGED_FLOATS) {
        memcpy((float *)staged + at, (const float *)input + from, (size_t)count * sizeof(float));
        return;
    }
    if (elements->staged_as == STAGED_UNSIGNED_BYTES) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)staged)[at + i] =
                (uint8_t)(((const uint8_t *)input)[from + i] ^ 128 * elements->is_signed);
        return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        ((DotInput *)staged)[at + i] =
            dot_input(((const uint8_t *)input)[from + i], elements->is_signed);
}

INLINE size_t staged_row_size(const ImageShape *image)
{
    return (size_t)span_of(&image->x, image->x.out) * image->channels;
}

INLINE void stage_row(const ImageShape *image, const Elements *elements, void *staged, size_t at,
                      const void *input, size_t from)
{
    const AxisShape *x = &image->x;
    int channels = image->channels, width = span_of(x, x->out);
    if (x->spread > 1) {
        stage_padding(elements, staged, at, width * channels);
        for (int i = 0, to = x->pad; i < x->in && to < width; i++, to += x->spread)
            if (to >= 0)
                stage_copy(elements, staged, at + (size_t)to * channels, input,
                           from + (size_t)i * channels, channels);
        return;
    }
    int left = least(most(x->pad, 0), width), right = least(most(x->pad + x->in, left), width);
    stage_padding(elements, staged, at, left * channels);
    if (right > left)
        stage_copy(elements, staged, at + (size_t)left * channels, input,
                   from + (size_t)(left - x->pad) * channels, (right - left) * channels);
    stage_padding(elements, staged, at + (size_t)right * channels, (width - right) * channels);
}

/* Stages for output rows `row` to `row + count - 1`, which belong to one image. */
INLINE void stage(const ImageShape *image, const Elements *elements, void *staged,
                  const void *input, int row, int count)
{
    const AxisShape *y = &image->y;
    size_t start = image_start(image, row), pitch = staged_row_size(image);
    int top = source_of(y, row % y->out, 0), height = span_of(y, count);
    if (y->taps == 1 && y->stride == 1 && y->pad == 0 && y->spread == 1 && y->in == y->out &&
        image->x.pad == 0 && image->x.spread == 1 && pitch == row_size(image)) {
        stage_copy(elements, staged, 0, input, row * pitch, (int)(count * pitch));
        return;
    }
    for (int i = 0; i < height; i += y->taps == 1 ? y->stride : 1) {
        int source = top + i;
        if (source >= 0 && source % y->spread == 0 && source / y->spread < y->in)
            stage_row(image, elements, staged, i * pitch, input,
                      start + source / y->spread * row_size(image));
        else
            stage_padding(elements, staged, i * pitch, (int)pitch);
    }
}
