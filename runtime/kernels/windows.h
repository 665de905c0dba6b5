/* What products over rows of windows share. shapes/windows.h describes those rows. */
#pragma once

#include "kernels/stage.h"
#include "kernels/tile.h"
#include "shapes/windows.h"

INLINE int window_depth(const ImageShape *image)
{
    return image->y.taps * image->x.taps * image->channels;
}

/* How many of a band's pixels to take at a time, so that the last turn is not thin. */
INLINE int windows_in_turn(const WindowsShape *windows, int pixels, int unit)
{
    return ceiling(ceiling(pixels, ceiling(pixels, windows->pixels)), unit) * unit;
}

/* Where a vector of filters starts in the packed weights, in words. A filter has `words`. */
INLINE size_t filters_start(const TilingShape *tiling, int words, int vector)
{
    return ((size_t)(vector / tiling->panel) * words * tiling->panel + vector % tiling->panel) *
           LANES;
}
