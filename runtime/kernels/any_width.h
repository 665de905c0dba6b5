/* A depthwise kernel cuts a row of any width into whole strips of 8, 7, 4, 2 or 1 outputs. Only the
 * first and last inputs of a strip can then be padding, and only those are tested. */
#pragma once

#include "kernels/image.h"
#include "shapes/any_width.h"

/* The next strip, of `rest` outputs. */
INLINE int strip_length(int rest)
{
    if (rest % 8 && rest >= ceiling(rest, 8) * 7)
        return 7;
    return rest >= 8 ? 8 : rest >= 4 ? 4 : least(rest, 2);
}

/* Whether a whole strip, whose inputs start at `left`, finds one `column` further on. */
INLINE int strip_meets(const Margins *margins, const AxisShape *axis, int length, int left,
                       int column)
{
    int is_clear = column >= margins->before && column < span_of(axis, length) - margins->after;
    return is_clear || is_inside(axis, left + column);
}
