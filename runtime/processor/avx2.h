/* Whether the processor and the system have AVX2 and FMA. Define INGOT_NO_AVX2 to do without. */
#pragma once

#include "processor/x86.h"

#define BEGIN_AVX2 BEGIN_INSTRUCTIONS("avx2,fma")

#include <immintrin.h>
#ifdef _MSC_VER /* where clang's header leaves out what no flag has asked for */
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <avxvnniintrin.h>
#include <fmaintrin.h>
#endif

static inline int has_avx2(void)
{
#ifdef INGOT_NO_AVX2
    return 0;
#else
    if (IS_KNOWN("sse2"))
        return IS_KNOWN("avx2") && IS_KNOWN("fma");
    return system_saves(0x06) && (ask_processor(7, 0).ebx & 1U << 5);
#endif
}
