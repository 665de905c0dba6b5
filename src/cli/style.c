#include "style.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "system/terminal.h"

bool style_is_wanted(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && refusal[0]) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           system_is_terminal(stream);
}

void style_print(FILE *stream, Style style, const char *pattern, ...)
{
    static const char *const codes[] = {
        [STYLE_TITLE] = "1",  [STYLE_GOOD] = "32", [STYLE_CAUTION] = "33",
        [STYLE_BAD] = "1;31", [STYLE_HELP] = "36",
    };
    bool is_styled = style != STYLE_PLAIN && style_is_wanted(stream);
    if (is_styled)
        (void)fprintf(stream, "\033[%sm", codes[style]);
    va_list arguments;
    va_start(arguments, pattern);
    (void)vfprintf(stream, pattern, arguments);
    va_end(arguments);
    if (is_styled)
        (void)fputs("\033[m", stream);
}

void style_print_message(const char *message)
{
    static const struct {
        const char *word;
        Style style;
    } labels[] = {{"error:", STYLE_BAD}, {"warning:", STYLE_CAUTION}, {"help:", STYLE_HELP}};
    if (system_is_terminal(stdout))
        (void)fflush(stdout);
    for (size_t i = 0; i < sizeof labels / sizeof labels[0]; i++) {
        const char *label = strstr(message, labels[i].word);
        if (!label)
            continue;
        (void)fprintf(stderr, "%.*s", (int)(label - message), message);
        style_print(stderr, labels[i].style, "%s", labels[i].word);
        message = label + strlen(labels[i].word);
    }
    (void)fprintf(stderr, "%s\n", message);
    (void)fflush(stderr);
}
