#include "import/source.h"

#include <string.h>

#include "base/contents.h"
#include "base/text.h"

/* The characters of a long line that are shown on each side of the caret. */
enum { EXCERPT_REACH = 60 };

static size_t unify_line_ends(char *text, size_t size)
{
    char *to = memchr(text, '\r', size);
    if (!to)
        return size;
    for (const char *from = to; from < text + size; from++) {
        if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return (size_t)(to - text);
}

Source *source_open(Context *cx, const char *name, Bytes file)
{
    contents_require_downloaded(cx, name, file);
    if (contents_start_with(file, "\xff\xfe") || contents_start_with(file, "\xfe\xff"))
        fail(cx, STATUS_BAD_INPUT, "%s: error: the text is in UTF-16\n  help: save it as UTF-8",
             printable(cx, name));
    file = contents_after_mark(file);
    size_t size = file.size;
    char *text = allocate(cx, size + 1, 1);
    if (size)
        memcpy(text, file.data, size);
    Source *source = NEW(cx, Source);
    *source = (Source){.cx = cx, .name = name, .text = text, .size = unify_line_ends(text, size)};
    const char *zero = memchr(text, '\0', source->size);
    if (zero)
        source_fail(source, zero, "this is not text: it holds a zero byte");
    return source;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static const char *line_start(const Source *source, const char *at)
{
    while (at > source->text && at[-1] != '\n')
        at--;
    return at;
}

static int count_characters(const char *from, const char *to)
{
    int count = 0;
    for (; from < to; from++)
        count += !continues_character(*from);
    return count;
}

int source_line(const Source *source, const char *at)
{
    int line = 1;
    for (const char *byte = source->text; byte < at; byte++)
        line += *byte == '\n';
    return line;
}

/* A column is one character, even a tab. */
static int source_column(const Source *source, const char *at)
{
    return 1 + count_characters(line_start(source, at), at);
}

/* A tab becomes one space, so that the caret lines up on any terminal. */
static const char *shown(Context *cx, const char *from, const char *to)
{
    Text text = text_new(cx);
    for (; from < to; from++)
        text_add_bytes(&text, *from == '\t' ? " " : from, 1);
    return printable(cx, text_string(&text));
}

static void add_excerpt(Text *text, const Source *source, const char *at)
{
    const char *start = line_start(source, at), *from = at, *to = at;
    for (int left = EXCERPT_REACH; from > start && left > 0;)
        left -= !continues_character(*--from);
    for (int left = EXCERPT_REACH; *to && *to != '\n' && left > 0;)
        left -= !continues_character(*++to);
    const char *before =
        format(source->cx, "%s%s", from > start ? "..." : "", shown(source->cx, from, at));
    const char *number = format(source->cx, "%5d", source_line(source, at));
    text_print(text, "\n%s | %s%s%s", number, before, shown(source->cx, at, to),
               *to && *to != '\n' ? "..." : "");
    text_print(text, "\n%*s | %*s^", (int)strlen(number), "",
               count_characters(before, before + strlen(before)), "");
}

void source_fail(Source *source, const char *at, const char *pattern, ...)
{
    Context *cx = source->cx;
    Text said = text_new(cx), text = text_new(cx);
    va_list arguments;
    va_start(arguments, pattern);
    text_print_list(&said, pattern, arguments);
    va_end(arguments);
    const char *message = text_string(&said);
    size_t first_line = strcspn(message, "\n");
    text_print(&text, "%s:%d:%d: error: ", printable(cx, source->name), source_line(source, at),
               source_column(source, at));
    text_add_bytes(&text, message, first_line);
    add_excerpt(&text, source, at);
    source->reported = true;
    fail(cx, STATUS_BAD_INPUT, "%s%s", text_string(&text), message + first_line);
}

void source_locate_failures(Source *source, const char *const *at,
                            void (*body)(Context *cx, void *data), void *data)
{
    static const char marker[] = ": error: ";
    Context *cx = source->cx;
    source->reported = false;
    Status status = context_try(cx, body, data);
    if (status == STATUS_OK)
        return;
    const char *cause = strstr(cx->message, marker);
    if (status != STATUS_BAD_INPUT || source->reported || !*at || !cause)
        fail(cx, status, "%s", cx->message);
    source_fail(source, *at, "%s", cause + strlen(marker));
}
