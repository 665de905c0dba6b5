#include "host/processor.h"

#include <string.h>
#ifdef __aarch64__
#include <sys/auxv.h>
#endif

static bool has_feature(const char *feature)
{
#if defined(__x86_64__)
/* The builtin takes only a literal. */
#define HAS(name) (strcmp(feature, name) == 0 && __builtin_cpu_supports(name))
    return HAS("avx2") || HAS("fma") || HAS("avx512f") || HAS("avx512bw") || HAS("avx512vl") ||
           HAS("avx512dq") || HAS("avx512vnni");
#elif defined(__aarch64__)
    return strcmp(feature, "neon") == 0 ||
           (strcmp(feature, "dotprod") == 0 && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP));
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
