#include "target/c/rename.h"

#include <ctype.h>
#include <string.h>

#include "base/table.h"

typedef struct {
    const char *start;
    size_t length; /* 0 at the end of the code */
} Token;

typedef struct {
    Context *cx;
    Table functions, others, macros;
    Text undefinitions;
} Definitions;

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *past_quotation(const char *at)
{
    for (char quote = *at++; *at != quote; at++)
        at += *at == '\\';
    return at + 1;
}

/* A word, a quotation or a single character. Space and comments are skipped. */
static Token token_at(const char *at)
{
    while (isspace((unsigned char)*at) || strncmp(at, "/*", 2) == 0)
        at = *at == '/' ? strstr(at + 2, "*/") + 2 : at + 1;
    const char *end = *at == '"' || *at == '\'' ? past_quotation(at) : at + (*at != 0);
    while (is_in_word(*at) && is_in_word(*end))
        end++;
    return (Token){at, (size_t)(end - at)};
}

static Token after(Token token)
{
    return token_at(token.start + token.length);
}

static bool is(Token token, const char *text)
{
    return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

static bool has(const Table *names, Token token)
{
    return table_get(names, token.start, token.length);
}

static void add(Definitions *found, Table *names, Token token)
{
    table_put(found->cx, names, token.start, token.length, found);
}

/* Returns the first token after it. */
static Token read_directive(Definitions *found, Token hash)
{
    Token name = after(after(hash));
    if (is(after(hash), "define") && !has(&found->macros, name)) {
        add(found, &found->macros, name);
        text_print(&found->undefinitions, "#undef %.*s\n", (int)name.length, name.start);
    }
    const char *end = strchr(hash.start, '\n');
    while (end[-1] == '\\')
        end = strchr(end + 1, '\n');
    return token_at(end);
}

/* Outside all brackets, a name is being defined if its declaration can end there. */
static void read_outer_word(Definitions *found, Token word)
{
    Token next = after(word);
    if (!isalpha((unsigned char)*word.start) || is(word, "enum") || is(word, "struct") ||
        is(word, "union"))
        return;
    if (is(next, "("))
        add(found, &found->functions, word);
    else if (strchr(";,=[{", *next.start) || (is(next, "__attribute__") && islower(word.start[1])))
        add(found, &found->others, word);
}

static void find_definitions(Definitions *found, const char *code)
{
    Token before = {"", 0}, token = token_at(code);
    bool is_enum = false;
    for (int depth = 0; token.length; before = token, token = after(token)) {
        while (is(token, "#"))
            token = read_directive(found, token);
        if (!token.length)
            break;
        if (depth == 0) {
            is_enum = is(token, "enum") || (is_enum && !is(token, ";"));
            read_outer_word(found, token);
        } else if (depth == 1 && is_enum && strchr("{,", *before.start) && !is(token, "}")) {
            add(found, &found->others, token);
        }
        depth += (strchr("({[", *token.start) != NULL) - (strchr(")}]", *token.start) != NULL);
    }
}

/* A variable or a member may be named like a function. */
static bool is_use(const Definitions *found, Token token)
{
    return has(&found->others, token) || (has(&found->functions, token) && is(after(token), "("));
}

const char *rename_definitions(Context *cx, const char *code, const char *suffix)
{
    Definitions found = {cx, .undefinitions = text_new(cx)};
    find_definitions(&found, code);
    Text text = text_new(cx);
    for (Token token = token_at(code); token.length; token = after(token)) {
        if (!is_use(&found, token))
            continue;
        const char *end = token.start + token.length;
        text_add_bytes(&text, code, (size_t)(end - code));
        text_print(&text, "_%s", suffix);
        code = end;
    }
    text_print(&text, "%s%s", code, text_string(&found.undefinitions));
    return text_string(&text);
}
