/* Strings in the context's arena, and the two ways to make a user's text safe to print. */
#ifndef INGOT_BASE_TEXT_H
#define INGOT_BASE_TEXT_H

#include <stdarg.h>

#include "base/context.h"

typedef struct {
    Context *cx;
    char *data;
    size_t size, capacity;
} Text;

Text text_new(Context *cx);
void text_add(Text *text, const char *string);
void text_add_bytes(Text *text, const void *bytes, size_t size);
void text_print(Text *text, const char *pattern, ...) PRINTF_LIKE(2);
void text_print_list(Text *text, const char *pattern, va_list arguments)
    __attribute__((format(PRINTF_STYLE, 2, 0)));
const char *text_string(const Text *text);

const char *format(Context *cx, const char *pattern, ...) PRINTF_LIKE(2);

/* Whether it is valid UTF-8 without control characters. */
bool is_plain_utf8(const char *string);
/* For messages and reports: valid UTF-8, with control characters, those that change the direction
 * of text, and stray bytes as \xNN. */
const char *printable(Context *cx, const char *string);

/* For code: ASCII letters and digits, each run of anything else as one underscore. The result may
 * be empty or start with a digit. */
const char *identifier_characters(Context *cx, const char *string);
const char *upper_case(Context *cx, const char *name);

#endif
