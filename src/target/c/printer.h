/* Indented C text, and the runtime code that the text so far calls for. */
#ifndef INGOT_TARGET_C_PRINTER_H
#define INGOT_TARGET_C_PRINTER_H

#include "target/c/isa.h"

/* What goes above the layers: each piece of runtime/ once, in the order first needed. */
typedef struct {
    const Isa *isa;
    Text text;
    Table pasted;
} Prelude;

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

/* Pastes a file of runtime/, after those that it includes. */
void prelude_need_file(Prelude *prelude, const char *path);
/* Pastes one function of runtime/scalar.h for `dtype`, and returns its name there. */
const char *prelude_need_scalar(Prelude *prelude, const char *function, DType dtype);

const char *c_type(DType dtype);
const char *c_literal(Context *cx, DType dtype, Value value);
/* A user's text, made safe and short enough for a comment. */
const char *c_comment_text(Context *cx, const char *text);

#endif
