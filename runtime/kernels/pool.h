/* What the pooling kernels share. */
#pragma once

#include "kernels/image.h"
#include "shapes/pool.h"
#include "simd/vector.h"

/* Vectors pooled side by side, to hide the latency of each. */
enum { POOL_VECTORS = 4, POOL_WIDTH = POOL_VECTORS * LANES };

/* The taps of one output's window that fall inside the input. */
typedef struct {
    int first, last;
} Taps;

INLINE Taps taps_inside(const AxisShape *axis, int output)
{
    int start = source_of(axis, output, 0);
    int first = ceiling(most(-start, 0), axis->dilation);
    int last = least(ceiling(most(axis->in - start, 0), axis->dilation), axis->taps);
    return (Taps){first, most(first, last)};
}

typedef struct {
    int row, x;
    Taps down, across;
} PoolWindow;

INLINE PoolWindow pool_window(const ImageShape *image, int row, int x)
{
    return (PoolWindow){row, x, taps_inside(&image->y, row % image->y.out),
                        taps_inside(&image->x, x)};
}

INLINE int pool_count(const PoolWindow *window)
{
    return (window->down.last - window->down.first) * (window->across.last - window->across.first);
}

INLINE size_t pool_source(const ImageShape *image, const PoolWindow *window, int tap_y, int tap_x)
{
    return image_start(image, window->row) +
           source_of(&image->y, window->row % image->y.out, tap_y) * row_size(image) +
           (size_t)source_of(&image->x, window->x, tap_x) * image->channels;
}
