/* Whether the processor has NEON's int8 matrix instructions too. */
#pragma once

#include "processor/neon_dot.h"

#if defined(__clang__)
#define BEGIN_NEON_I8MM BEGIN_INSTRUCTIONS("dotprod,i8mm")
#elif defined(__ARM_FEATURE_DOTPROD)
#define BEGIN_NEON_I8MM BEGIN_INSTRUCTIONS("+dotprod+i8mm")
#else
#define BEGIN_NEON_I8MM BEGIN_INSTRUCTIONS("arch=armv8.2-a+crypto+dotprod+i8mm")
#endif

static inline int has_neon_i8mm(void)
{
#ifdef __ARM_FEATURE_MATMUL_INT8
    return 1;
#else
    const ArmExtension matrices = {26, 13, "hw.optional.arm.FEAT_I8MM", 66};
    return has_neon_dot() && has_extension(matrices);
#endif
}
