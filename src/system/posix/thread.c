#include "system/thread.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#include <xlocale.h>
#else
#include <sys/auxv.h>
#include <sys/syscall.h>
#endif

void system_run_plainly(void (*work)(void *data), void *data)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);
    fenv_t arithmetic;
    (void)fegetenv(&arithmetic);
    (void)fesetenv(FE_DFL_ENV);
    work(data);
    (void)fesetenv(&arithmetic);
    uselocale(before);
    if (plain)
        freelocale(plain);
}

void system_sleep(int64_t microseconds)
{
    struct timespec pause = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&pause, NULL);
}

double system_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#ifdef __APPLE__

uintptr_t system_stack_end(uintptr_t here)
{
    size_t size = pthread_get_stacksize_np(pthread_self());
    uintptr_t end = (uintptr_t)pthread_get_stackaddr_np(pthread_self()) - size;
    return !pthread_main_np() && here - end < size ? end : 0;
}

bool system_has_arm_feature(ArmFeature feature)
{
    static const char *const names[] = {[ARM_DOT_PRODUCT] = "hw.optional.arm.FEAT_DotProd",
                                        [ARM_INT8_MATRICES] = "hw.optional.arm.FEAT_I8MM"};
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(names[feature], &value, &size, NULL, 0) == 0 && value;
}

#else

uintptr_t system_stack_end(uintptr_t here)
{
    pthread_attr_t attributes;
    if (syscall(SYS_gettid) == getpid() || pthread_getattr_np(pthread_self(), &attributes))
        return 0;
    void *end = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
    return here - (uintptr_t)end < size ? (uintptr_t)end : 0;
}

bool system_has_arm_feature(ArmFeature feature)
{
#ifdef __aarch64__
    return feature == ARM_DOT_PRODUCT ? getauxval(AT_HWCAP) & HWCAP_ASIMDDP
                                      : getauxval(AT_HWCAP2) & HWCAP2_I8MM;
#else
    (void)feature;
    return false;
#endif
}

#endif
