/* Models that are text, and failures that point into them:
 *
 *     net.relay:3:8: error: there is no variable '%y'
 *         3 |   add(%x, %y)
 *           |           ^
 *       help: ...
 */
#ifndef INGOT_IMPORT_SOURCE_H
#define INGOT_IMPORT_SOURCE_H

#include "base/context.h"

/* A place is a pointer into `text`, or to its terminator. */
typedef struct {
    Context *cx;
    const char *name; /* the file, for messages */
    const char *text; /* ends at its only NUL; has no byte-order mark; lines end in \n alone */
    size_t size;
    bool reported; /* the failure being unwound has its place already */
} Source;

/* Refuses UTF-16 and binary files. Tabs stay, since their meaning is the language's. */
Source *source_open(Context *cx, const char *name, Bytes file);

/* Counted from 1, by scanning the text before `at`. */
int source_line(const Source *source, const char *at);

/* Refuses the model. As with fail_at, a remedy goes on a second line that starts with "  help: ".
 */
_Noreturn void source_fail(Source *source, const char *at, const char *pattern, ...) PRINTF_LIKE(3);

/* Runs `body`. If code that knows nothing of the text, such as a builder, refuses the model through
 * fail_at, that failure is reported at the place that `*at` then holds, unless that is NULL. */
void source_locate_failures(Source *source, const char *const *at,
                            void (*body)(Context *cx, void *data), void *data);

#endif
