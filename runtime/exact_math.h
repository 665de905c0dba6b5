/* Float code relies on infinities, on NaN and on the order of its operations. */
#pragma once

#include "float_order.h"

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#define INGOT_FAST_MATH
#elif defined(__GCC_IEC_559) && __GNUC__ < 12 && (defined(__x86_64__) || defined(__aarch64__))
#if __GCC_IEC_559 == 0 /* an older gcc's only sign of some parts */
#define INGOT_FAST_MATH
#endif
#endif

#if defined(INGOT_FAST_MATH) && !defined(INGOT_FAST_MATH_UNDONE)
#error "-ffast-math, -Ofast and their parts make this model give wrong results: add -fno-fast-math"
#endif
