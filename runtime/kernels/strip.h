/* Depthwise kernels keep a strip of adjacent outputs of one channel vector in registers, so that
 * each input is loaded once for each row of the window. */
#pragma once

#include "shapes/strips.h"
#include "simd/vector.h"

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

/* Depthwise weights lie in panels of channels, each with `items` for every channel. A shape's
 * panel is 0 if it is one vector, and wider only where instruction sets share their weights. */
INLINE int panel_channels(int panel)
{
    return panel ? panel : (int)LANES;
}

/* Where a vector of channels has one of its items. */
INLINE size_t panel_item(int panel, size_t items, size_t channel, size_t item)
{
    size_t inside = panel ? channel % (size_t)panel : 0;
    return (channel - inside) * items + item * panel_channels(panel) + inside;
}
