/* TensorFlow Lite's sum of two 8-bit tensors with their own scales. The output may be an input. */
#pragma once

#include "kernels/requantize.h"
#include "shapes/add_i8.h"

INLINE VecI32 rescale_all(VecI32 x, int multiplier, int shift)
{
    return rescale_fixed(x, (VecI32){0} + multiplier, (VecI32){0} + shift);
}

INLINE VecI32 add_lanes_i8(const AddI8 *shape, const uint8_t *a, const uint8_t *b, int count)
{
    VecI32 x = i32_load_bytes(a, count, shape->is_signed) - shape->a.zero;
    VecI32 y = i32_load_bytes(b, count, shape->is_signed) - shape->b.zero;
    if (shape->is_proved) {
        VecF32 sum =
            f32_fma(f32_from_i32(x), f32_splat(shape->a.factor), f32_from_i32(y) * shape->b.factor);
        return i32_truncate(sum +
                            rounding_offset(&shape->to, f32_splat(shape->offset), (VecI32)sum));
    }
    x = rescale_all(x * (1 << shape->headroom), shape->a.multiplier, shape->a.shift);
    y = rescale_all(y * (1 << shape->headroom), shape->b.multiplier, shape->b.shift);
    return rescale_all(shape->subtracts ? x - y : x + y, shape->multiplier, shape->shift);
}

INLINE void add_run_i8(const AddI8 *shape, const uint8_t *a, const uint8_t *b, uint8_t *output,
                       int count)
{
    VecI32 sums[4];
    UNROLLED (i, ceiling(count, LANES)) {
        int at = i * LANES;
        sums[i] = add_lanes_i8(shape, a + at, b + at, least(LANES, count - at));
    }
    VecI8 bytes = narrow(&shape->to, sums, ceiling(count, LANES));
    memcpy(output, &bytes, (size_t)count);
}

INLINE void add_i8(const AddI8 *shape, const void *a, const void *b, void *output, int first,
                   int last)
{
    int run = 4 * LANES, rest = shape->width % run;
    for (size_t at = (size_t)first * shape->width; at < (size_t)last * shape->width; at += rest) {
        for (size_t end = at + shape->width - rest; at < end; at += run)
            add_run_i8(shape, (const uint8_t *)a + at, (const uint8_t *)b + at,
                       (uint8_t *)output + at, run);
        if (rest)
            add_run_i8(shape, (const uint8_t *)a + at, (const uint8_t *)b + at,
                       (uint8_t *)output + at, rest);
    }
}
