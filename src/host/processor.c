#include "host/processor.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "system/thread.h"

#ifdef __x86_64__
/* The bits of XCR0 that say which registers the operating system saves. */
enum { SAVES_256 = 0x06, SAVES_512 = 0xe6 };
enum { EAX, EBX, ECX, EDX };

/* Not __builtin_cpu_supports: what that knows depends on the compiler and its runtime library.
 * Every processor with AMX tiles multiplies bfloat16 and int8 ones. */
static const struct {
    const char *name;
    unsigned leaf, subleaf, word, bit, saved;
} x86_features[] = {
    {"sse2", 1, 0, EDX, 26, 0},
    {"fma", 1, 0, ECX, 12, SAVES_256},
    {"avx2", 7, 0, EBX, 5, SAVES_256},
    {"avxvnni", 7, 1, EAX, 4, SAVES_256},
    {"avx512f", 7, 0, EBX, 16, SAVES_512},
    {"avx512dq", 7, 0, EBX, 17, SAVES_512},
    {"avx512bw", 7, 0, EBX, 30, SAVES_512},
    {"avx512vl", 7, 0, EBX, 31, SAVES_512},
    {"avx512vnni", 7, 0, ECX, 11, SAVES_512},
    {"avx512bf16", 7, 1, EAX, 5, SAVES_512},
    {"amx", 7, 0, EDX, 24, SAVES_512},
};

static bool has_bit(unsigned leaf, unsigned subleaf, unsigned word, unsigned bit)
{
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) &&
           (words[word] >> bit & 1);
}

static bool system_saves(unsigned registers)
{
    enum { OSXSAVE = 27 };
    if (!has_bit(1, 0, ECX, OSXSAVE))
        return !registers;
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return (low & registers) == registers;
}
#endif

static bool has_feature(const char *feature)
{
#if defined(__x86_64__)
    for (int i = 0; i < COUNT(x86_features); i++)
        if (strcmp(feature, x86_features[i].name) == 0)
            return system_saves(x86_features[i].saved) &&
                   has_bit(x86_features[i].leaf, x86_features[i].subleaf, x86_features[i].word,
                           x86_features[i].bit);
    return false;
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
