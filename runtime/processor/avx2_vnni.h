/* Whether the processor has AVX-VNNI too. Define INGOT_NO_AVX_VNNI to do without. */
#pragma once

#include "processor/avx2.h"

#ifdef INGOT_EMULATED_ISA
#define BEGIN_AVX2_VNNI BEGIN_AVX2
#else
#define BEGIN_AVX2_VNNI BEGIN_INSTRUCTIONS("avx2,fma,avxvnni")
#endif

static inline int has_avx2_vnni(void)
{
#if defined(INGOT_NO_AVX_VNNI)
    return 0;
#elif defined(INGOT_EMULATED_ISA)
    return has_avx2();
#else
#ifndef __clang__ /* whose builtin may not know it */
    if (IS_KNOWN("sse2"))
        return has_avx2() && IS_KNOWN("avxvnni");
#endif
    return has_avx2() && (ask_processor(7, 1).eax & 1U << 4);
#endif
}
