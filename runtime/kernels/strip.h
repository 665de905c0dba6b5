/* Depthwise kernels keep a strip of adjacent outputs of one channel vector in registers, so that
 * each input is loaded once for each row of the window. */
#pragma once

#include "simd/compiler.h"

enum { MAX_STRIP = 16, STRIP_PARTS = 3 };

/* A row is three runs of strips, of which only the middle one is sure to stay clear of the padding.
 * The others are usually one strip each, whose tests then fold away. */
typedef struct {
    int length;
    int ends[STRIP_PARTS];
} Strips;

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
