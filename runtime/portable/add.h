/* TensorFlow Lite's sum of two 8-bit tensors with their own scales. The output may be an input. */
#pragma once

#include "portable/narrow.h"
#include "shapes/cortex_m/add.h"

INLINE int32_t addend_term(const AddShape *shape, const Addend *addend, int8_t x)
{
    int32_t steps = (x ^ shape->flip) - shape->flip - addend->zero;
    return rescale_twice(steps * (1 << shape->headroom), addend->multiplier, addend->shift);
}

SHARED void add_generally(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                          int count)
{
    for (int i = 0; i < count; i++) {
        int32_t x = addend_term(shape, &shape->a, a[i]), y = addend_term(shape, &shape->b, b[i]);
        x = rescale_twice(shape->subtracts ? x - y : x + y, shape->multiplier, shape->shift);
        output[i] = (int8_t)least(most(x + shape->to.zero, shape->to.low), shape->to.high);
    }
}

/* The quick form adds int8 with a headroom of 20 bits, as TensorFlow Lite does. There the input
 * with the larger scale, which is `a`, is just halved. */
SHARED void add_quickly(const AddShape *shape, const int8_t *a, const int8_t *b, int8_t *output,
                        int count);

/* Where weights can be replaced, either input may have the larger scale. */
SHARED void add_quickly_swapped(const AddShape *shape, const int8_t *b, const int8_t *a,
                                int8_t *output, int count)
{
    add_quickly(shape, a, b, output, count);
}

SHARED void add_rows(const AddShape *shape, const void *a, const void *b, void *output, int first,
                     int last)
{
    for (int rows, width = shape->width; first < last; first += rows) {
        rows = rows_in_line(first, last - first, shape->output_rows);
        rows = rows_in_line(first, rows_in_line(first, rows, shape->a_rows), shape->b_rows);
        shape->add(shape, (const int8_t *)a + ring_offset(first, shape->a_rows, width),
                   (const int8_t *)b + ring_offset(first, shape->b_rows, width),
                   (int8_t *)output + ring_offset(first, shape->output_rows, width), rows * width);
    }
}
