/* Where weights can be replaced, either input may have the larger scale. */
#pragma once

#include "cortex_m/add.h"

SHARED void add_quickly_swapped(const AddShape *shape, const int8_t *b, const int8_t *a,
                                int8_t *output, int count)
{
    add_quickly(shape, a, b, output, count);
}
