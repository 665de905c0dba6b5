/* Makes an interrupt wait while there are temporary files or children that it would leave behind.
 * A signal that the program handles or ignores is the program's own business. */
#ifndef INGOT_HOST_INTERRUPT_H
#define INGOT_HOST_INTERRUPT_H

#include "base/context.h"

/* Runs `work`, and then `tidy` whether or not it failed. An interrupt takes effect after both. */
void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data);

/* A signal that waits to end this process, or 0. */
int interrupt_waiting(void);

#endif
