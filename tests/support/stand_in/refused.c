/* Runs a model of two inputs and two outputs, which must stop before it touches them. Linux refuses
 * the tiles to a process whose signal stack is too small to save them on. */
#include <signal.h>
#include <stdio.h>

#include "net.h"

_Static_assert(NET_STATUS_WRONG_PROCESSOR == 21, "users rely on this");

int main(void)
{
    static char room[8000];
    const stack_t stack = {.ss_sp = room, .ss_size = sizeof room};
    if (sigaltstack(&stack, NULL))
        return 1;
    int status = net_run(NULL, NULL, NULL, NULL, NULL);
    puts(net_failure(NULL));
    return status;
}
