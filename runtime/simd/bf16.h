/* AVX512-BF16. A lane holds a pair of bfloat16 values, the first in its low half.
 *
 *   bf16_pairs      the values of two vectors in order, rounded to the nearest even
 *   bf16_dot        adds the two products of each lane to its sum
 *   any_above       whether a lane is over the limit
 *   bf16_is_ready   whether this processor has the instructions
 *
 * The first two take subnormals for zero. They are assembly, so that they need no compiler flag. */
#pragma once

#include "exact_math.h"
#include "processor/x86.h"
#include "simd/vector.h"

#ifdef INGOT_STAND_IN
#include <bf16_stand_in.h>
#else

INLINE VecU32 bf16_pairs(VecF32 first, VecF32 second)
{
    VecU32 pairs;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(first), "v"(second));
    return pairs;
}

INLINE VecF32 bf16_dot(VecF32 sum, VecU32 inputs, VecU32 weights)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(inputs), "v"(weights));
    return sum;
}

INLINE int any_above(VecU32 x, uint32_t limit)
{
    unsigned lanes;
    __asm__("vpcmpnleud %2, %1, %%k1\n\tkmovw %%k1, %0"
            : "=r"(lanes)
            : "v"(x), "v"((VecU32){0} + limit)
            : "k1");
    return lanes != 0;
}

static inline __attribute__((unused)) int bf16_is_ready(void)
{
    return IS_KNOWN("sse2") ? IS_KNOWN("avx512bf16") != 0
                            : (ask_processor(7, 1).eax & 1U << 5) != 0;
}

#endif
