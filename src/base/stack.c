#include "base/stack.h"

#include "system/thread.h"

enum {
    UNCHECKED_BYTES = 4 << 10, /* calls that go no deeper do not ask where the end is */
    SPARE_BYTES = 24 << 10,    /* for the C library, and for calls that do not allocate */
};

void stack_enter(Context *cx)
{
    cx->stack_mark = (uintptr_t)__builtin_frame_address(0) - UNCHECKED_BYTES;
}

void stack_require_room(Context *cx)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here >= cx->stack_mark || !cx->escape)
        return;
    uintptr_t end = system_stack_end(here);
    cx->stack_mark = end ? end + SPARE_BYTES : 0;
    if (here >= cx->stack_mark)
        return;
    cx->stack_mark = 0;
    fail(cx, STATUS_FAILED,
         "error: this thread's stack is too small for the model\n  help: give the thread 2 MiB");
}
