#include "base/context.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#include "base/allowance.h"
#include "base/mapping.h"
#include "base/stack.h"
#include "base/text.h"
#include "system/thread.h"

struct Cleanup {
    void (*release)(void *resource);
    void *resource;
    Cleanup *next;
};

static _Noreturn void unwind(Context *cx, Status status, const char *message)
{
    assert(cx->escape);
    cx->status = status;
    cx->message = message;
    longjmp(*cx->escape, 1);
}

typedef struct {
    Context *cx;
    void (*body)(Context *cx, void *data);
    void *data;
    Status status;
} Attempt;

static void catch_failure(void *data)
{
    Attempt *attempt = data;
    Context *cx = attempt->cx;
    jmp_buf escape, *outer = cx->escape;
    if (!outer)
        stack_enter(cx);
    cx->escape = &escape;
    if (setjmp(escape))
        attempt->status = cx->status;
    else
        attempt->body(cx, attempt->data);
    cx->escape = outer;
}

Status context_try(Context *cx, void (*body)(Context *cx, void *data), void *data)
{
    Attempt attempt = {cx, body, data, STATUS_OK};
    system_run_plainly(catch_failure, &attempt);
    return attempt.status;
}

Status context_try_apart(Context *cx, void (*body)(Context *cx, void *data), void *data)
{
    Context own = {.subject = cx->subject, .allowance = cx->allowance, .sizes = cx->sizes};
    Status status = context_try(&own, body, data);
    if (status)
        cx->message = format(cx, "%s", own.message);
    context_release(&own);
    return status;
}

void context_run_apart(Context *cx, void (*body)(Context *cx, void *data), void *data)
{
    Status status = context_try_apart(cx, body, data);
    if (status)
        unwind(cx, status, cx->message);
}

void context_defer(Context *cx, void (*release)(void *resource), void *resource)
{
    Cleanup *cleanup = NEW(cx, Cleanup);
    *cleanup = (Cleanup){release, resource, cx->cleanups};
    cx->cleanups = cleanup;
}

void context_release(Context *cx)
{
    for (Cleanup *cleanup = cx->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    arena_release(&cx->arena);
    *cx = (Context){0};
}

void fail(Context *cx, Status status, const char *pattern, ...)
{
    Text text = text_new(cx);
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&text, pattern, arguments);
    va_end(arguments);
    unwind(cx, status, text_string(&text));
}

void fail_at(Context *cx, const Origin *origin, const char *pattern, ...)
{
    Text text = text_new(cx);
    if (cx->subject)
        text_print(&text, "%s: ", printable(cx, cx->subject));
    if (origin)
        text_print(&text, "%s: ", origin_text(cx, origin));
    text_add(&text, "error: ");
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&text, pattern, arguments);
    va_end(arguments);
    unwind(cx, STATUS_BAD_INPUT, text_string(&text));
}

const char *origin_text(Context *cx, const Origin *origin)
{
    const char *place = format(cx, "%s '%s'", origin->kind, printable(cx, origin->name));
    if (!origin->operator_name)
        return place;
    return format(cx, "%s (%s)", place, printable(cx, origin->operator_name));
}

void *allocate(Context *cx, size_t count, size_t size)
{
    stack_require_room(cx);
    size_t bytes;
    void *memory = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes)) {
        allowance_spend_bytes(cx, bytes);
        mapping_make_room(cx, bytes);
        memory = arena_allocate(&cx->arena, bytes);
    }
    if (!memory)
        unwind(cx, STATUS_FAILED, "error: out of memory");
    return memory;
}

void *duplicate(Context *cx, const void *memory, size_t size)
{
    void *copy = allocate(cx, 1, size);
    if (size)
        memcpy(copy, memory, size);
    return copy;
}
