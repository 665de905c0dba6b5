/* What a shell would do to make a command: split its words, and find its program. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "host/environment.h"
#include "host/file.h"
#include "host/process.h"
#include "system/conventions.h"
#include "system/file.h"

/* A link keeps its own name, because compilers and their wrappers act on it. */
static const char *executable_at(Context *cx, const char *path)
{
    if (!system_may_execute(path))
        path = format(cx, "%s%s", path, SYSTEM_PROGRAM_SUFFIX);
    if (!system_may_execute(path))
        return NULL;
    if (path_has_root(path))
        return path;
    const char *here = path_resolve(cx, ".");
    return here ? path_join(cx, here, path) : NULL;
}

const char *process_find(Context *cx, const char *program)
{
    if (path_name(program) != program)
        return executable_at(cx, program);
    const char *folders = environment_value(cx, "PATH");
    const char *between = system_conventions.list_separator;
    folders = folders ? folders : system_conventions.usual_programs;
    for (const char *at = folders; *at; at += strspn(at, between)) {
        int length = (int)strcspn(at, between);
        /* Windows allows quotes around a folder. */
        int quotes = !system_conventions.escapes_words && length > 1 && at[0] == '"';
        const char *path =
            executable_at(cx, format(cx, "%.*s/%s", length - 2 * quotes, at + quotes, program));
        if (path)
            return path;
        at += length;
    }
    return NULL;
}

/* Returns where the word ends. */
static const char *take_word(Text *word, const char *at)
{
    bool escapes = system_conventions.escapes_words;
    for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || (escapes && *at == '\'')))
            quote = *at;
        else if (escapes && *at == '\\' && quote != '\'' && at[1])
            text_add_bytes(word, ++at, 1);
        else
            text_add_bytes(word, at, 1);
    }
    return at;
}

void process_split_words(Context *cx, Strings *words, const char *text)
{
    while (text && *text) {
        if (isspace((unsigned char)*text)) {
            text++;
            continue;
        }
        Text word = text_new(cx);
        text = take_word(&word, text);
        list_push(cx, words, text_string(&word));
    }
}
