/* What float kernels do to a sum while it is still in a register. */
#pragma once

#include <math.h>

#include "exact_math.h"
#include "kernels/gate_f32.h"

INLINE VecF32 before_gate(const FinishShape *finish, VecF32 sum, const float *residual,
                          size_t pixel, int channel, int count)
{
    if (finish->has_residual)
        sum += f32_load(residual + pixel * finish->channels + channel, count);
    if (finish->low > -INFINITY)
        sum = f32_at_least(sum, f32_splat(finish->low));
    if (finish->high < INFINITY)
        sum = f32_at_most(sum, f32_splat(finish->high));
    return sum;
}

INLINE void finish_f32(const FinishShape *finish, VecF32 sum, const float *residual, float *output,
                       size_t pixel, int channel, int count)
{
    if (count > 0)
        f32_store(output + pixel * finish->stride + channel,
                  gated(&finish->gate, before_gate(finish, sum, residual, pixel, channel, count)),
                  count);
}

/* The same in two steps, for many sums. A copy of the gate for each would be slow to compile. */
INLINE void finish_ungated_f32(const FinishShape *finish, VecF32 sum, const float *residual,
                               float *output, size_t pixel, int channel, int count)
{
    if (count > 0)
        f32_store(output + pixel * finish->stride + channel,
                  before_gate(finish, sum, residual, pixel, channel, count), count);
}

INLINE void finish_gates_f32(const FinishShape *finish, float *output, size_t pixel, int pixels,
                             int channel, int channels)
{
    if (finish->gate.kind == GATE_NONE)
        return;
    ROLLED
    for (int row = 0; row < pixels; row++)
        UNROLLED (v, ceiling(channels, LANES)) {
            float *at = output + (pixel + row) * finish->stride + channel + (size_t)v * LANES;
            int count = channels - v * LANES;
            f32_store(at, gated(&finish->gate, f32_load(at, count)), count);
        }
}
