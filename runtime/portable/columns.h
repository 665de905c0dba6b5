/* The columns of a window that lie inside the image. */
#pragma once

#include "kernels/image.h"

typedef struct {
    int first, end;
} Columns;

INLINE Columns columns_inside(const AxisShape *x, int output)
{
    int left = source_of(x, output, 0), first = most(-left, 0), end = most(x->in - left, 0);
    if (x->dilation > 1) {
        first = ceiling(first, x->dilation);
        end = ceiling(end, x->dilation);
    }
    first = least(first, x->taps);
    return (Columns){first, least(end, x->taps)};
}
