#include "system/thread.h"

#include <fenv.h>
#include <locale.h>

#include "system/windows/win32.h"

static void run_with_default_arithmetic(void (*work)(void *data), void *data)
{
    fenv_t arithmetic;
    (void)fegetenv(&arithmetic);
    (void)fesetenv(FE_DFL_ENV);
#ifdef __x86_64__
    /* mingw-w64 resets only the x87 unit. */
    enum { DEFAULT_SSE_CONTROL = 0x1f80 };
    unsigned control = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(DEFAULT_SSE_CONTROL);
#endif
    work(data);
    (void)fesetenv(&arithmetic);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(control);
#endif
}

/* The Universal CRT can give one thread a locale. With the old msvcrt.dll, all threads share it. */
void system_run_plainly(void (*work)(void *data), void *data)
{
    const char *locale = setlocale(LC_ALL, NULL);
    char *before = locale && strcmp(locale, "C") != 0 ? _strdup(locale) : NULL;
    int scope = before ? _configthreadlocale(_ENABLE_PER_THREAD_LOCALE) : -1;
    if (before)
        (void)setlocale(LC_ALL, "C");
    run_with_default_arithmetic(work, data);
    if (before)
        (void)setlocale(LC_ALL, before);
    if (scope != -1)
        _configthreadlocale(scope);
    free(before);
}

uintptr_t system_stack_end(uintptr_t here)
{
    enum { GUARD_BYTES = 32 << 10 }; /* Windows keeps the last pages for reporting an overflow */
    ULONG_PTR end, start;
    GetCurrentThreadStackLimits(&end, &start);
    return here >= end && here < start ? end + GUARD_BYTES : 0;
}

void system_sleep(int64_t microseconds)
{
    Sleep((DWORD)((microseconds + 999) / 1000));
}

double system_seconds(void)
{
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return (double)now.QuadPart / (double)rate.QuadPart;
}

bool system_has_arm_feature(ArmFeature feature)
{
    enum { HAS_DOT_PRODUCT = 43 }; /* PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE, in newer headers */
    return feature == ARM_DOT_PRODUCT && IsProcessorFeaturePresent(HAS_DOT_PRODUCT);
}
