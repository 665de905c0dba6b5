#include "host/interrupt.h"

#include <signal.h>

static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

static bool ends_process(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (int i = 0; i < COUNT(signals); i++)
        if (ends_process(signals[i]))
            sigaddset(&held, signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    Status status = context_try(cx, work, data);
    tidy(data, status != STATUS_OK);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status)
        fail(cx, status, "%s", cx->message);
}

int interrupt_waiting(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (int i = 0; i < COUNT(signals); i++)
        if (sigismember(&pending, signals[i]) && ends_process(signals[i]))
            return signals[i];
    return 0;
}
