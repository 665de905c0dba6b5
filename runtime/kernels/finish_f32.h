/* What float kernels do to a sum while it is still in a register. */
#pragma once

#include <math.h>

#include "exact_math.h"
#include "shapes/finish.h"
#include "simd/vector.h"

INLINE void finish_f32(const FinishShape *finish, VecF32 sum, const float *residual, float *output,
                       size_t pixel, int channel, int count)
{
    if (count <= 0)
        return;
    if (finish->has_residual)
        sum += f32_load(residual + pixel * finish->channels + channel, count);
    if (finish->low > -INFINITY)
        sum = f32_at_least(sum, f32_splat(finish->low));
    if (finish->high < INFINITY)
        sum = f32_at_most(sum, f32_splat(finish->high));
    f32_store(output + pixel * finish->stride + channel, sum, count);
}
