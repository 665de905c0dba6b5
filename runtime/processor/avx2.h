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
#if defined(INGOT_NO_AVX2)
    return 0;
#elif defined(_MSC_VER)
    return system_saves(0x06) && cpuid_has(7, 0, CPUID_EBX, 1U << 5);
#else
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
}
