/* NOLINTNEXTLINE: the C library's own switch, for pthread_getattr_np and gettid */
#define _GNU_SOURCE
#include "base/stack.h"

#include <pthread.h>
#include <unistd.h>

enum {
    UNCHECKED_BYTES = 4 << 10, /* calls that go no deeper do not ask where the end is */
    SPARE_BYTES = 24 << 10,    /* for the C library, and for calls that do not allocate */
};

/* 0 for the main thread, whose stack grows, and for a coroutine's. */
static uintptr_t lowest_safe_address(uintptr_t here)
{
    pthread_attr_t attributes;
    if (gettid() == getpid() || pthread_getattr_np(pthread_self(), &attributes))
        return 0;
    void *end = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
    return here - (uintptr_t)end < size ? (uintptr_t)end + SPARE_BYTES : 0;
}

void stack_enter(Context *cx)
{
    cx->stack_mark = (uintptr_t)__builtin_frame_address(0) - UNCHECKED_BYTES;
}

void stack_require_room(Context *cx)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here >= cx->stack_mark || !cx->escape)
        return;
    cx->stack_mark = lowest_safe_address(here);
    if (here >= cx->stack_mark)
        return;
    cx->stack_mark = 0;
    fail(cx, STATUS_FAILED,
         "error: this thread's stack is too small for the model\n  help: give the thread 2 MiB");
}
