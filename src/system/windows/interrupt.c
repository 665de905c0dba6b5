/* Windows answers Ctrl-C on a new thread, which calls the handlers, latest first, and then ends the
 * process. Ours keeps that thread waiting while any thread holds interrupts, and then passes the
 * event on. A handler has no argument for its state, so this is the compiler's only global state.
 */
#include <stdatomic.h>

#include "system/process.h"
#include "system/windows/win32.h"

/* Adding a handler waits for one that runs, so a thread that only now begins to hold is stuck until
 * ours gives up. */
enum { PAUSE_MS = 5, MOST_PAUSES = 6000 };

static atomic_int holders, waiting;

static BOOL WINAPI wait_for_holders(DWORD event)
{
    (void)event;
    waiting++;
    for (int i = 0; i < MOST_PAUSES && holders; i++)
        Sleep(PAUSE_MS);
    waiting--;
    return FALSE;
}

void system_hold_interrupts(void (*work)(void *data), void *data)
{
    if (holders++ == 0)
        SetConsoleCtrlHandler(wait_for_holders, TRUE);
    work(data);
    bool is_interrupted = waiting;
    if (--holders)
        return;
    /* The interrupt is to end the process, and not the failure that it has caused. */
    if (is_interrupted)
        Sleep(100 * PAUSE_MS);
    SetConsoleCtrlHandler(wait_for_holders, FALSE);
}

int system_waiting_interrupt(void)
{
    return waiting != 0;
}
