/* Floats to uint8, by a scale and a zero point that the run has found. A NaN becomes 0. */
#pragma once

#include "shapes/quantize_f32.h"
#include "simd/vector.h"

INLINE void quantize_run(const float *from, float scale, int zero, uint8_t *to, int count)
{
    const VecF32 limit = f32_splat(UINT8_MAX);
    VecI32 four[4] = {{0}};
    UNROLLED (i, ceiling(count, LANES)) {
        VecF32 steps = f32_load(from + (size_t)i * LANES, count - i * LANES) / scale;
        steps = f32_at_most(f32_at_least(steps, -limit), limit);
        four[i] = (i32_round(steps) + zero) & (steps <= limit);
    }
    VecI8 bytes = i8_narrow(four, INT8_MIN) ^ INT8_MIN;
    KEEP_WHOLE(bytes);
    memcpy(to, &bytes, (size_t)count);
}

INLINE void quantize_f32(const QuantizeF32 *shape, const float *input, const float *scale,
                         const uint8_t *zero, uint8_t *output, int first, int last)
{
    const int run = 4 * LANES, rest = shape->width % run;
    for (size_t at = (size_t)first * shape->width; at < (size_t)last * shape->width; at += rest) {
        for (size_t end = at + shape->width - rest; at < end; at += run)
            quantize_run(input + at, *scale, *zero, output + at, run);
        if (rest)
            quantize_run(input + at, *scale, *zero, output + at, rest);
    }
}
