#include "host/processor.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "system/thread.h"

#ifdef __x86_64__
/* clang's builtin does not know this one. */
static bool has_avx_vnni(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI);
}

/* Nor this. Every processor with tiles multiplies bfloat16 and int8 ones. */
static bool has_amx(void)
{
    enum { AMX_TILE = 1 << 24 };
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & AMX_TILE);
}
#endif

static bool has_feature(const char *feature)
{
#if defined(__x86_64__)
    if (strcmp(feature, "avxvnni") == 0)
        return has_avx_vnni();
    if (strcmp(feature, "amx") == 0)
        return has_amx();
/* The builtin takes only a literal. */
#define HAS(name) (strcmp(feature, name) == 0 && __builtin_cpu_supports(name))
    return HAS("sse2") || HAS("avx2") || HAS("fma") || HAS("avx512f") || HAS("avx512bw") ||
           HAS("avx512vl") || HAS("avx512dq") || HAS("avx512vnni") || HAS("avx512bf16");
#elif defined(__aarch64__)
    return strcmp(feature, "neon") == 0 ||
           (strcmp(feature, "dotprod") == 0 && system_has_arm_feature(ARM_DOT_PRODUCT)) ||
           (strcmp(feature, "i8mm") == 0 && system_has_arm_feature(ARM_INT8_MATRICES));
#else
    (void)feature;
    return false;
#endif
}

const char *processor_missing_feature(const Target *target)
{
    for (const char *const *feature = target->features; feature && *feature; feature++)
        if (!has_feature(*feature))
            return *feature;
    return NULL;
}
