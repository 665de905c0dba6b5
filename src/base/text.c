#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_CAPACITY = 32 };

Text text_new(Context *cx)
{
    return (Text){.cx = cx};
}

/* Makes room for `extra` bytes and a terminator. */
static char *reserve(Text *text, size_t extra)
{
    size_t needed = text->size + extra + 1;
    if (!text->data || needed > text->capacity) {
        size_t doubled = text->capacity ? 2 * text->capacity : LEAST_CAPACITY;
        text->capacity = needed > doubled ? needed : doubled;
        char *grown = allocate(text->cx, 1, text->capacity);
        if (text->data)
            memcpy(grown, text->data, text->size);
        text->data = grown;
    }
    return text->data + text->size;
}

void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    if (!size)
        return;
    char *end = reserve(text, size);
    memcpy(end, bytes, size);
    end[size] = '\0';
    text->size += size;
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_print_list(Text *text, const char *pattern, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    char *end = reserve(text, 0);
    size_t room = text->capacity - text->size;
    size_t size = (size_t)vsnprintf(end, room, pattern, arguments);
    if (size >= room)
        (void)vsnprintf(reserve(text, size), size + 1, pattern, again);
    va_end(again);
    text->size += size;
}

void text_print(Text *text, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(text, pattern, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

const char *format(Context *cx, const char *pattern, ...)
{
    Text text = text_new(cx);
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&text, pattern, arguments);
    va_end(arguments);
    return text_string(&text);
}

/* Unicode's Bidi_Control characters, which reorder the text around them. */
static bool sets_direction(uint32_t code)
{
    return code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* The length of the well-formed, visible UTF-8 character at `bytes`, or 0. */
static size_t visible_length(const uint8_t *bytes, bool may_set_direction)
{
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    bool is_barred = !may_set_direction && sets_direction(code);
    return code >= least[length] && code <= 0x10ffff && !surrogate && !is_barred ? length : 0;
}

bool is_plain_utf8(const char *string)
{
    const uint8_t *at = (const uint8_t *)string;
    while (visible_length(at, true))
        at += visible_length(at, true);
    return !*at;
}

const char *printable(Context *cx, const char *string)
{
    Text text = text_new(cx);
    for (const uint8_t *at = (const uint8_t *)string; *at;) {
        size_t length = visible_length(at, false);
        if (length)
            text_add_bytes(&text, at, length);
        else
            text_print(&text, "\\x%02x", *at);
        at += length ? length : 1;
    }
    return text_string(&text);
}

const char *identifier_characters(Context *cx, const char *string)
{
    Text text = text_new(cx);
    for (const char *at = string; *at; at++) {
        if (!isalnum((unsigned char)*at))
            continue;
        if (text.size && !isalnum((unsigned char)at[-1]))
            text_add(&text, "_");
        text_add_bytes(&text, at, 1);
    }
    return text_string(&text);
}

const char *upper_case(Context *cx, const char *name)
{
    char *upper = duplicate(cx, name, strlen(name) + 1);
    for (char *at = upper; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return upper;
}
