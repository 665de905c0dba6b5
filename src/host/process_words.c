/* What a shell would do to make a command: split its words, and find its program. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "host/file.h"
#include "host/process.h"

/* A link keeps its own name, because compilers and their wrappers act on it. */
static const char *executable_at(Context *cx, const char *path)
{
    if (access(path, X_OK) || path_is_folder(path))
        return NULL;
    if (path[0] == '/')
        return path;
    const char *here = path_resolve(cx, ".");
    return here ? path_join(cx, here, path) : NULL;
}

const char *process_find(Context *cx, const char *program)
{
    if (strchr(program, '/'))
        return executable_at(cx, program);
    const char *folders = getenv("PATH");
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += strspn(at, ":")) {
        int length = (int)strcspn(at, ":");
        const char *path = executable_at(cx, format(cx, "%.*s/%s", length, at, program));
        if (path)
            return path;
        at += length;
    }
    return NULL;
}

/* Returns where the word ends. */
static const char *take_word(Text *word, const char *at)
{
    for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '\\' && quote != '\'' && at[1])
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
