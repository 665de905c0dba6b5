#include "host/interrupt.h"

#include <signal.h>

void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    sigset_t held, before;
    sigemptyset(&held);
    for (int i = 0; i < COUNT(signals); i++)
        sigaddset(&held, signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    Status status = context_try(cx, work, data);
    tidy(data, status != STATUS_OK);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status)
        fail(cx, status, "%s", cx->message);
}
