/* Makes an interrupt wait while there are temporary files that it would leave behind. */
#ifndef INGOT_HOST_INTERRUPT_H
#define INGOT_HOST_INTERRUPT_H

#include "base/context.h"

/* Runs `work`, and then `tidy` whether or not it failed. An interrupt takes effect after both,
 * though it stops at once any child process that it reaches. */
void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data);

#endif
