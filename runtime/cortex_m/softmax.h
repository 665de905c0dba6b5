/* The softmax of kernels/softmax_i8.h for wide rows, with DSP instructions or Helium. */
#pragma once

#include "kernels/softmax_i8.h"
#include "simd/isa.h"

#ifdef HELIUM_KERNELS

/* clang-format off */
INLINE int largest_of_row(const int8_t *from, int width)
{
    int top = INT8_MIN;
    __asm__ volatile("dlstp.8 lr, %2\n1: vldrb.8 q0, [%1], #16\n vmaxv.s8 %0, q0\n letp lr, 1b"
                     : "+&r"(top), "+&r"(from)
                     : "r"(width)
                     : "lr", "q0", "memory");
    return top;
}

/* q1 holds the row's maximum. */
#define LOOK_UP_EXPONENTIALS(from, table)                                                          \
    "vldrb.s32 q0, [" from "], #4\n"                                                               \
    "vsub.i32 q2, q1, q0\n"                                                                        \
    "vldrw.u32 q0, [" table ", q2, uxtw #2]\n"

INLINE uint32_t total_of_row(const int8_t *from, const int32_t *exponentials, int top, int width)
{
    register uint32_t total __asm__("r12") = 0;
    __asm__ volatile("vdup.32 q1, %3\n dlstp.32 lr, %4\n"
                     "1:" LOOK_UP_EXPONENTIALS("%1", "%2")
                     "vrshr.u32 q0, q0, #12\n vaddva.u32 r12, q0\n letp lr, 1b"
                     : "+&r"(total), "+&l"(from)
                     : "r"(exponentials), "r"(top), "r"(width)
                     : "lr", "q0", "q1", "q2", "memory");
    return total;
}

INLINE void store_shares(int8_t *to, const int8_t *from, const int32_t *exponentials, int top,
                         int width, int32_t reciprocal, int shift)
{
    __asm__ volatile("vdup.32 q1, %3\n vdup.32 q3, %6\n dlstp.32 lr, %4\n"
                     "1:" LOOK_UP_EXPONENTIALS("%1", "%2")
                     "vqrdmulh.s32 q0, q0, %5\n vrshl.s32 q0, q0, q3\n"
                     "vqmovnb.u16 q0, q0\n vmov.i32 q2, #128\n veor q0, q0, q2\n"
                     "vstrb.32 q0, [%0], #4\n letp lr, 1b"
                     : "+&l"(to), "+&l"(from)
                     : "r"(exponentials), "r"(top), "r"(width), "r"(reciprocal), "r"(-shift)
                     : "lr", "q0", "q1", "q2", "q3", "memory");
}
/* clang-format on */

#else

INLINE int largest_of_row(const int8_t *from, int width)
{
    int top = INT8_MIN;
    for (const int8_t *end = from + width; from != end; from++)
        top = most(top, *from);
    return top;
}

INLINE uint32_t total_of_row(const int8_t *from, const int32_t *exponentials, int top, int width)
{
    uint32_t total = 0;
    for (const int8_t *end = from + width; from != end; from++)
        total += ((uint32_t)exponentials[top - *from] + 2048) >> 12;
    return total;
}

INLINE void store_shares(int8_t *to, const int8_t *from, const int32_t *exponentials, int top,
                         int width, int32_t reciprocal, int shift)
{
    /* No share has 32 bits, so the largest shifts leave 0. */
    uint32_t doubled = shift > 32 ? 0 : 2 * (uint32_t)reciprocal;
    int all_but_one = least(shift, 32) - 1;
    for (const int8_t *end = from + width; from != end; from++) {
        uint64_t product = (uint64_t)doubled * (uint32_t)exponentials[top - *from] + (1U << 31);
        *to++ = saturated_byte((int32_t)(((uint32_t)(product >> 32) >> all_but_one) - 255) >> 1);
    }
}

#endif

SHARED void softmax_wide(const SoftmaxI8 *shape, const void *input, const int32_t *exponentials,
                         void *output, int first, int last)
{
    for (int row = first, width = shape->width; row < last; row++) {
        const int8_t *from = (const int8_t *)input + (size_t)row * width;
        int top = largest_of_row(from, width);
        uint32_t total = total_of_row(from, exponentials, top, width);
        int headroom = ZEROS_ABOVE(total);
        store_shares((int8_t *)output + (size_t)row * width, from, exponentials, top, width,
                     (int32_t)fixed_reciprocal(total << headroom >> 1), 35 - headroom);
    }
}
