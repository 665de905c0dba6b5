/* A signal that the program handles or ignores is the program's own business. */
#include <pthread.h>
#include <signal.h>

#include "system/process.h"

static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ, 0};

static bool ends_process(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

void system_hold_interrupts(void (*work)(void *data), void *data)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (const int *number = signals; *number; number++)
        if (ends_process(*number))
            sigaddset(&held, *number);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    work(data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int system_waiting_interrupt(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (const int *number = signals; *number; number++)
        if (sigismember(&pending, *number) && ends_process(*number))
            return *number;
    return 0;
}
