/* depthwise_f32, for rows that vary in width. */
#pragma once

#include "kernels/any_width.h"
#include "kernels/depthwise_f32.h"

INLINE void any_width_f32(const DepthwiseF32 *shape, const float *input, const float *weights,
                          const float *bias, const float *residual, float *output, int first,
                          int last)
{
    DepthwiseF32 own = *shape;
    find_strip_ends(&own.strips, &own.image.x);
    depthwise_f32(&own, input, weights, bias, residual, output, first, last);
}
