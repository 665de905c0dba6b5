/* Whether the processor has NEON's dot products. Define INGOT_NO_DOTPROD to do without. */
#pragma once

#include "processor/arm_features.h"

/* gcc inlines no function that was built for more than its caller, hence the common `crypto`. */
#if defined(__clang__)
#define BEGIN_NEON_DOT BEGIN_INSTRUCTIONS("dotprod")
#elif defined(__ARM_FEATURE_DOTPROD)
#define BEGIN_NEON_DOT BEGIN_INSTRUCTIONS("+dotprod")
#else
#define BEGIN_NEON_DOT BEGIN_INSTRUCTIONS("arch=armv8.2-a+crypto+dotprod")
#endif

static inline int has_neon_dot(void)
{
#if defined(INGOT_NO_DOTPROD)
    return 0;
#elif defined(__ARM_FEATURE_DOTPROD)
    return 1;
#else
    const ArmExtension dot_products = {16, 20, "hw.optional.arm.FEAT_DotProd", 43};
    return has_extension(dot_products);
#endif
}
