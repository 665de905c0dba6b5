/* Indented text in C and its relatives. */
#ifndef INGOT_TARGET_PRINTER_H
#define INGOT_TARGET_PRINTER_H

#include "base/dtype.h"
#include "base/list.h"
#include "base/text.h"

/* The C emitter's; NULL in other targets. */
typedef struct Prelude Prelude;

typedef struct {
    Context *cx;
    Prelude *prelude;
    Text text;
    int indent;
} Printer;

Printer printer_new(Context *cx, Prelude *prelude);
void print_line(Printer *p, const char *pattern, ...) PRINTF_LIKE(2);
/* Prints the line and " {", and indents what follows until print_close. */
void print_open(Printer *p, const char *pattern, ...) PRINTF_LIKE(2);
void print_close(Printer *p);
/* `head`, the items with commas, and `tail`, wrapped to the width of a page. */
void print_list(Printer *p, const char *head, Strings items, const char *tail);

const char *c_type(DType dtype);
const char *c_literal(Context *cx, DType dtype, Value value);
/* A user's text, made safe and short enough for a comment. */
const char *c_comment_text(Context *cx, const char *text);
/* With its quotes. Any text is safe in it. */
const char *c_string_literal(Context *cx, const char *text);

#endif
