/* depthwise_i8, for rows that vary in width. */
#pragma once

#include "kernels/any_width.h"
#include "kernels/depthwise_i8.h"

INLINE void any_width_i8(const DepthwiseI8 *shape, const void *input, const int8_t *weights,
                         const int32_t *bias, const int32_t *scales, void *output, void *scratch,
                         int first, int last)
{
    DepthwiseI8 own = *shape;
    find_strip_ends(&own.strips, &own.image.x);
    /* The padding beside a row is read from here, even if the row is empty. */
    memset(scratch, shape->zero, (size_t)shape->image.channels);
    depthwise_i8(&own, input, weights, bias, scales, output, scratch, first, last);
}
