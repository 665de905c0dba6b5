/* The quick form of portable/add.h, in plain C. */
#pragma once

#include "portable/add.h"

SHARED void add_quickly(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                        int count)
{
    for (int i = 0; i < count; i++) {
        int32_t x = (b[i] - shape->b.zero) * (1 << 20);
        x = rescale_twice(x, shape->b.multiplier, shape->b.shift) +
            (a[i] - shape->a.zero) * (1 << 19);
        x = rescale_twice(x, shape->multiplier, shape->shift) + shape->to.zero;
        output[i] = (int8_t)least(most(x, shape->to.low), shape->to.high);
    }
}
