/* From int32 sums to bytes, with exactly the rounding of the model's own framework. */
#pragma once

#include "shapes/requantize.h"
#include "simd/vector.h"

INLINE VecI32 rescale_fixed(VecI32 sum, VecI32 multiplier, VecI32 shift)
{
    VecI32 left = shift & (shift > 0), right = left - shift;
    VecI32 x = i32_multiply_high((VecI32)((VecU32)sum << (VecU32)left), multiplier);
    VecI32 mask = (VecI32)((((VecU32){0} + 1) << (VecU32)right) - 1);
    return (x >> right) - ((x & mask) > (mask >> 1) - (x < 0));
}

/* The shift is negative. Bit 30 of the product says whether the high half was rounded up. */
INLINE VecI32 rescale_once(VecI32 sum, VecI32 multiplier, VecI32 shift)
{
    VecI32 carried = (VecI32)((VecU32)sum * (VecU32)multiplier >> 30) & 1;
    return (((i32_multiply_high(sum, multiplier) - carried) >> (~shift & 31)) + 1) >> 1;
}

/* Where every negative sum is clamped away, its rounding does not matter. */
INLINE VecF32 rounding_offset(const NarrowingShape *to, VecF32 offset, VecI32 sign)
{
    return to->low < to->zero ? f32_with_sign(offset, sign) : offset;
}

INLINE VecI32 rescale_proved(const NarrowingShape *to, VecI32 sum, VecF32 factor, VecF32 offset)
{
    return i32_truncate(f32_fma(f32_from_i32(sum), factor, rounding_offset(to, offset, sum)));
}

/* `scales` is two vectors: a float factor and an offset, or a multiplier and a shift. */
INLINE VecI32 rescale(const RequantizeShape *requantize, int form, VecI32 sum,
                      const int32_t *scales)
{
    VecI32 first = i32_load(scales), second = i32_load(scales + LANES);
    if (form == RESCALE_FLOAT) {
        VecF32 product = f32_from_i32(sum) * (VecF32)first;
        return i32_round(requantize->magnifies ? f32_at_most(product, f32_splat(256)) : product);
    }
    if (form == RESCALE_PROVED)
        return rescale_proved(&requantize->to, sum, (VecF32)first, (VecF32)second);
    if (requantize->rounds_once)
        return rescale_once(sum, first, second);
    return rescale_fixed(sum, first, second);
}

/* The first of up to four vectors is at `values`; `available` says how many are left. */
INLINE VecI8 narrow(const NarrowingShape *to, const VecI32 *values, int available)
{
    VecI32 four[4];
    UNROLLED (i, 4)
        four[i] = values[least(i, available - 1)];
    VecI8 bytes = i8_narrow(four, to->zero);
    if (to->low > INT8_MIN)
        bytes = i8_at_least(bytes, to->low);
    if (to->high < INT8_MAX)
        bytes = i8_at_most(bytes, to->high);
    if (to->is_unsigned)
        bytes ^= INT8_MIN;
    KEEP_WHOLE(bytes);
    return bytes;
}

/* Stores the first `count` of values[rows][vectors], `channels` to a row, at element `at`. */
INLINE void store_rows(const RequantizeShape *requantize, const VecI32 *values, int rows, int count,
                       int vectors, void *output, size_t at, int channels)
{
    size_t stride = (size_t)requantize->stride;
    if (requantize->rescale == RESCALE_NOT) {
        UNROLLED (i, rows * vectors)
            if (i / vectors < count && i % vectors * LANES < channels)
                i32_store((int32_t *)output + at + i / vectors * stride +
                              (size_t)(i % vectors) * LANES,
                          values[i], channels - i % vectors * LANES);
        return;
    }
    int together = vectors % 4 == 0 ? 4 : 2 - vectors % 2;
    UNROLLED (four, ceiling(rows * vectors, 4)) {
        int first = 4 * four;
        VecI8 bytes = narrow(&requantize->to, values + first, rows * vectors - first);
        UNROLLED (piece, 4 / together) {
            int part = piece * together;
            int row = (first + part) / vectors, channel = (first + part) % vectors * LANES;
            if (row < least(rows, count) && channel < channels)
                memcpy((int8_t *)output + at + row * stride + channel,
                       (int8_t *)&bytes + (size_t)part * LANES,
                       (size_t)least(together * LANES, channels - channel));
        }
    }
}

/* Sums in registers, as [rows][vectors], of which `count` rows and `channels` channels are real. */
typedef struct {
    const VecI32 *sums;
    int rows, count, vectors, channels;
} Sums;

INLINE void requantize_as(const RequantizeShape *requantize, int form, Sums tile,
                          const int32_t *scales, void *output, size_t at)
{
    VecI32 values[MAX_TILE];
    UNROLLED (v, tile.vectors)
        UNROLLED (row, tile.rows) {
            int i = row * tile.vectors + v;
            values[i] = form == RESCALE_NOT ? tile.sums[i]
                                            : rescale(requantize, form, tile.sums[i],
                                                      scales + (size_t)v * 2 * LANES);
        }
    store_rows(requantize, values, tile.rows, tile.count, tile.vectors, output, at, tile.channels);
}

/* The scales of the tile's first channel start at scales[2 * lane]. The two forms never join again,
 * since gcc would then give their values the sums' registers. */
INLINE void requantize_sums(const RequantizeShape *requantize, Sums tile, const int32_t *scales,
                            size_t lane, void *output, size_t at)
{
    enum { LARGEST_SHIFT = 31 }; /* an offset near one half has far larger bits */
    if (requantize->rescale != RESCALE_NOT) {
        scales += 2 * lane;
        OPAQUE(scales);
    }
    if (requantize->rescale != RESCALE_EITHER)
        requantize_as(requantize, requantize->rescale, tile, scales, output, at);
    else if (__builtin_expect(scales[LANES] > LARGEST_SHIFT, 1))
        requantize_as(requantize, RESCALE_PROVED, tile, scales, output, at);
    else
        requantize_as(requantize, RESCALE_FIXED, tile, scales, output, at);
}
