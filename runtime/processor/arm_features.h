/* On AArch64, only the system can tell which extensions the processor has. */
#pragma once

#include <stddef.h>

#include "processor/arm.h"
#include "processor/instructions.h"

/* What each system calls an extension. */
typedef struct {
    unsigned long linux_word, linux_bit;
    const char *apple_name;
    unsigned long windows_number;
} ArmExtension;

#if defined(__linux__)
#include <sys/auxv.h>

static inline int has_extension(ArmExtension extension)
{
    return (getauxval(extension.linux_word) >> extension.linux_bit & 1) != 0;
}
#elif defined(__APPLE__)
#ifdef __cplusplus
extern "C"
#endif
    int
    sysctlbyname(const char *, void *, size_t *, void *, size_t);

static inline int has_extension(ArmExtension extension)
{
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(extension.apple_name, &value, &size, NULL, 0) == 0 && value;
}
#elif defined(_WIN32)
#ifdef __cplusplus
extern "C"
#endif
    __declspec(dllimport) int IsProcessorFeaturePresent(unsigned long);

static inline int has_extension(ArmExtension extension)
{
    return IsProcessorFeaturePresent(extension.windows_number);
}
#else
/* With nobody to ask, code for a single target trusts its user, and a choice takes the least. */
static inline int has_extension(ArmExtension extension)
{
    (void)extension;
    return -1;
}
#endif
