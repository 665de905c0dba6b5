/* The context owns all memory of one job and carries its failure out to the entry point.
 * Bad input goes through `fail` or `fail_at`; `assert` is for our own broken invariants. */
#ifndef INGOT_BASE_CONTEXT_H
#define INGOT_BASE_CONTEXT_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "system/printf.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_at) __attribute__((format(PRINTF_STYLE, format_at, (format_at) + 1)))

/* The values are the command line's exit statuses. */
typedef enum {
    STATUS_OK,
    STATUS_FAILED,
    STATUS_BAD_USAGE,
    STATUS_BAD_INPUT,
    STATUS_OVER_BUDGET,
} Status;

/* A place in the user's model, printed as: node 'conv1' (Conv). */
typedef struct Origin {
    const char *kind;              /* "node", "input", "tensor", ... */
    const char *name;              /* as the model spells it */
    const char *operator_name;     /* the source format's operator, or NULL */
    int sequence;                  /* orders operators as the model does */
    const struct Origin *absorbed; /* operators that a pass merged into this one */
    const char *result;            /* the name of its first result, where that is not `name` */
} Origin;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef enum {
    ALLOW_ANYTHING,
    ALLOW_FOR_READING,   /* limits the memory of the graph itself too */
    ALLOW_FOR_COMPILING, /* the graph is read, and later stages cost in proportion to it */
} AllowanceStage;

/* For base/allowance.h. */
typedef struct {
    AllowanceStage stage;
    int64_t given_bytes; /* of the model, its data files, and the tensors that came with it */
    int64_t graph_bytes, bulk_bytes, folded_work; /* spent */
} Allowance;

typedef struct Cleanup Cleanup;
typedef struct Listener Listener;
typedef struct Sizes Sizes;

typedef struct {
    Arena arena;
    Allowance allowance;
    const char *subject; /* the file that `fail_at` messages start with */
    const char *message; /* the last failure */
    Status status;
    jmp_buf *escape;
    uintptr_t stack_mark; /* for base/stack.h */
    Cleanup *cleanups;
    const Listener *listener;          /* for base/progress.h, or NULL */
    const struct FileRead *files_read; /* for host/file.h */
    const struct Mapping *mappings;    /* this and the next are for base/mapping.h */
    size_t bytes_since_release;
    Sizes *sizes;          /* for base/size.h; NULL until some size varies */
    bool replaces_weights; /* for graph/replaceable.h */
} Context;

/* Runs `body` in the C locale and catches its failure. Calls may nest. */
Status context_try(Context *cx, void (*body)(Context *cx, void *data), void *data);
/* The same in a context of its own, which is released again; a failure's message is kept. */
Status context_try_apart(Context *cx, void (*body)(Context *cx, void *data), void *data);
/* The same, but a failure carries on in `cx`. */
void context_run_apart(Context *cx, void (*body)(Context *cx, void *data), void *data);

/* Has `context_release` call `release(resource)`, latest first. */
void context_defer(Context *cx, void (*release)(void *resource), void *resource);
void context_release(Context *cx);

/* Unwinds with exactly this message. */
_Noreturn void fail(Context *cx, Status status, const char *pattern, ...) PRINTF_LIKE(3);

/* Refuses the model: "SUBJECT: PLACE: error: ...". `origin` may be NULL. Put the remedy on a
 * second line that starts with "  help: ". */
_Noreturn void fail_at(Context *cx, const Origin *origin, const char *pattern, ...) PRINTF_LIKE(3);

const char *origin_text(Context *cx, const Origin *origin);

/* Zeroed memory that lives as long as the context. */
void *allocate(Context *cx, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(Context *cx, const void *memory, size_t size) __attribute__((returns_nonnull));

#define NEW(cx, T) ((T *)allocate(cx, 1, sizeof(T)))
#define NEW_ARRAY(cx, T, count) ((T *)allocate(cx, (size_t)(count), sizeof(T)))

#endif
