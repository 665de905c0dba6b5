/* The strips of a depthwise kernel whose rows vary in width. */
#pragma once

#include "kernels/image.h"
#include "shapes/strips.h"

/* The middle part is the whole strips whose windows meet no padding. */
INLINE void find_strip_ends(Strips *strips, const AxisShape *x)
{
    int length = strips->length, travel = x->in + x->pad - span_of(x, 1);
    int first = ceiling(most(x->pad, 0), x->stride);
    int last = travel < 0 ? 0 : least(travel / x->stride + 1, x->out);
    strips->ends[0] = least(ceiling(first, length) * length, x->out);
    strips->ends[1] = most(last / length * length, strips->ends[0]);
    strips->ends[2] = x->out;
}
