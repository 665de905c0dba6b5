/* Depthwise kernels keep a strip of adjacent outputs of one channel vector in registers, so that
 * each input is loaded once for each row of the window. */
#pragma once

#include "shapes/strips.h"
#include "simd/compiler.h"

typedef struct {
    int x, length;
    int near_edge;
    int channel, channels;
} Strip;

INLINE int strips_begin(const Strips *strips, int part)
{
    return part ? strips->ends[part - 1] : 0;
}

INLINE Strip strip_at(const Strips *strips, int part, int x, int channel, int channels)
{
    int length = part == 1 ? strips->length : least(strips->length, strips->ends[part] - x);
    return (Strip){x, length, part != 1, channel, channels};
}
