/* Makes an interrupt wait while it would leave temporary files or children behind. */
#ifndef INGOT_HOST_INTERRUPT_H
#define INGOT_HOST_INTERRUPT_H

#include "base/context.h"

/* Runs `work`, and then `tidy` whether or not it failed. An interrupt takes effect after both. */
void interrupt_hold(Context *cx, void (*work)(Context *cx, void *data),
                    void (*tidy)(void *data, bool failed), void *data);

#endif
