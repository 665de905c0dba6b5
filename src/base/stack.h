/* Lets a job on a thread with a small stack fail, where it would crash. Recursion is bounded, but
 * the bounds are set for an ordinary stack. */
#ifndef INGOT_BASE_STACK_H
#define INGOT_BASE_STACK_H

#include "base/context.h"

/* For a job's entry point, which may be on another thread each time. */
void stack_enter(Context *cx);
/* Fails near the stack's end. `allocate` calls this, and deep recursion allocates as it goes. */
void stack_require_room(Context *cx);

#endif
