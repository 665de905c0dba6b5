#include "target/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_WIDTH = 100, INDENT = 4, MAX_COMMENT_TEXT = 80 };

Printer printer_new(Context *cx, Prelude *prelude)
{
    return (Printer){cx, prelude, text_new(cx), 0};
}

void print_line(Printer *p, const char *pattern, ...)
{
    text_print(&p->text, "%*s", pattern[0] == '#' ? 0 : p->indent, "");
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&p->text, pattern, arguments);
    va_end(arguments);
    text_add(&p->text, "\n");
}

void print_open(Printer *p, const char *pattern, ...)
{
    text_print(&p->text, "%*s", p->indent, "");
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&p->text, pattern, arguments);
    va_end(arguments);
    text_add(&p->text, " {\n");
    p->indent += INDENT;
}

void print_close(Printer *p)
{
    p->indent -= INDENT;
    print_line(p, "}");
}

void print_list(Printer *p, const char *head, Strings items, const char *tail)
{
    size_t line_start = p->text.size;
    text_print(&p->text, "%*s%s", p->indent, "", head);
    for (int i = 0; i < items.count; i++) {
        const char *end = i + 1 < items.count ? "," : tail;
        if (i && p->text.size - line_start + strlen(items.items[i]) + strlen(end) >= PAGE_WIDTH) {
            line_start = p->text.size + 1;
            text_print(&p->text, "\n%*s", p->indent + INDENT - 1, "");
        }
        text_add(&p->text, i ? " " : "");
        text_add(&p->text, items.items[i]);
        text_add(&p->text, end);
    }
    text_print(&p->text, "%s\n", items.count ? "" : tail);
}

const char *c_type(DType dtype)
{
    static const char *const names[DTYPE_COUNT] = {
        "uint8_t", "int8_t",   "uint8_t",  "int16_t",  "uint16_t", "int32_t", "uint32_t",
        "int64_t", "uint64_t", "uint16_t", "uint16_t", "float",    "double"};
    return dtype_is_tiny(dtype) ? "uint8_t" : names[dtype];
}

/* The shortest decimal that reads back as the same number, within a few tries. */
static const char *real_literal(Context *cx, DType dtype, double real)
{
    if (!isfinite(real))
        return isnan(real) ? "NAN" : real < 0 ? "-INFINITY" : "INFINITY";
    bool single = dtype == DTYPE_FLOAT32;
    const char *digits = format(cx, "%.7g", real);
    if ((single ? strtof(digits, NULL) : strtod(digits, NULL)) != real)
        digits = format(cx, "%.*g", single ? 9 : 17, real);
    return format(cx, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", single ? "f" : "");
}

const char *c_literal(Context *cx, DType dtype, Value value)
{
    if (dtype_is_storage(dtype)) {
        uint16_t bits = 0;
        value_store(dtype, &bits, value);
        return format(cx, "0x%0*x", 2 * (int)dtype_size(dtype), bits);
    }
    if (dtype_is_float(dtype))
        return real_literal(cx, dtype, value.real);
    if (dtype == DTYPE_UINT64)
        return format(cx, "UINT64_C(%" PRIu64 ")", (uint64_t)value.integer);
    if (dtype == DTYPE_INT64)
        return value.integer == INT64_MIN ? "INT64_MIN"
                                          : format(cx, "INT64_C(%" PRId64 ")", value.integer);
    if (value.integer == INT32_MIN)
        return "INT32_MIN";
    return format(cx, "%" PRId64 "%s", value.integer, dtype == DTYPE_UINT32 ? "U" : "");
}

/* What is kept can neither end a comment nor start one, a trigraph or a line splice. */
const char *c_comment_text(Context *cx, const char *text)
{
    Text safe = text_new(cx);
    for (const char *at = text; *at && safe.size < MAX_COMMENT_TEXT; at++)
        text_add_bytes(&safe, isprint((unsigned char)*at) && !strchr("*?\\", *at) ? at : "_", 1);
    text_add(&safe, strlen(text) > MAX_COMMENT_TEXT ? "..." : "");
    return text_string(&safe);
}

const char *c_string_literal(Context *cx, const char *text)
{
    Text literal = text_new(cx);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        text_print(&literal, isprint(*at) && !strchr("\"\\?", *at) ? "%c" : "\\%03o", *at);
    return format(cx, "\"%s\"", text_string(&literal));
}
