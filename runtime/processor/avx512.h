/* Whether the processor and the system have AVX-512 with VNNI. Define INGOT_NO_AVX512 to do
 * without. */
#pragma once

#include "processor/x86.h"

#if defined(INGOT_EMULATED_ISA)
#define BEGIN_AVX512 BEGIN_INSTRUCTIONS("fma")
#elif defined(__clang__)
#define BEGIN_AVX512 BEGIN_INSTRUCTIONS("fma,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")
#else
#define BEGIN_AVX512                                                                            \
    BEGIN_INSTRUCTIONS("fma,avx512f,avx512bw,avx512vl,avx512dq,avx512vnni,prefer-vector-width=" \
                       "512")
#endif

/* g++ before 12.3 warns of the vectors that its own intrinsics leave undefined (GCC bug 105593). */
#pragma GCC diagnostic push
#if defined(__cplusplus) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#ifdef _MSC_VER /* where clang's header leaves out what no flag has asked for */
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <avx512fintrin.h>

#include <avx512bwintrin.h>
#include <avx512dqintrin.h>
#include <avx512vlintrin.h>
#include <avx512vnniintrin.h>

#include <avx512vlbwintrin.h>
#endif

static inline int has_avx512(void)
{
#if defined(INGOT_NO_AVX512) || defined(INGOT_NO_AVX2)
    return 0;
#elif defined(INGOT_EMULATED_ISA)
    return 1;
#else
    const unsigned f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31, vnni = 1U << 11;
    if (IS_KNOWN("sse2"))
        return IS_KNOWN("avx512f") && IS_KNOWN("avx512bw") && IS_KNOWN("avx512vl") &&
               IS_KNOWN("avx512dq") && IS_KNOWN("avx512vnni");
    if (!system_saves(0xe6))
        return 0;
    const Cpuid features = ask_processor(7, 0);
    return (features.ebx & f_dq_bw_vl) == f_dq_bw_vl && (features.ecx & vnni);
#endif
}
