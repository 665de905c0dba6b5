#include "import/dimensions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Not fnmatch: names hold brackets and question marks, which must stay text. */
bool dimension_matches(const char *pattern, const char *name)
{
    if (!name)
        return strcmp(pattern, "*") == 0;
    const char *star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (star) {
            pattern = star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

const GivenDimension *dimension_given(const ImportRequest *request, const char *name)
{
    for (int i = request->dimensions.count - 1; i >= 0; i--)
        if (dimension_matches(request->dimensions.items[i].symbol, name))
            return &request->dimensions.items[i];
    return NULL;
}

const GivenDimension *dimension_bound_given(const ImportRequest *request, const char *name)
{
    const GivenDimension *given = dimension_given(request, name);
    bool fixes_all =
        given && given->range.low == given->range.high && dimension_matches(given->symbol, NULL);
    return fixes_all ? NULL : given;
}

typedef struct {
    Context *cx;
    const char *at;
    FindDimension *find;
    void *owner;
    int depth;
    bool failed;
} Parser;

static bool take(Parser *parser, const char *word)
{
    parser->at += strspn(parser->at, " ");
    bool is_next = !parser->failed && strncmp(parser->at, word, strlen(word)) == 0;
    parser->at += is_next ? strlen(word) : 0;
    return is_next;
}

static Size parse_sum(Parser *parser);

static Size parse_word(Parser *parser)
{
    const char *start = parser->at;
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
        parser->at++;
    const char *word = format(parser->cx, "%.*s", (int)(parser->at - start), start);
    char *end;
    Size size = size_of_integer(strtoll(word, &end, 10));
    parser->failed |= !*word || (*end && !parser->find(parser->owner, word, &size));
    return size;
}

static Size parse_operand(Parser *parser)
{
    if (!take(parser, "("))
        return parse_word(parser);
    parser->failed |= ++parser->depth > MAX_NESTING;
    Size size = parse_sum(parser);
    parser->depth--;
    parser->failed |= !take(parser, ")");
    return size;
}

static Size parse_product(Parser *parser)
{
    Size size = parse_operand(parser);
    for (bool divides; (divides = take(parser, "//")) || take(parser, "*");)
        size =
            (divides ? size_divide_down : size_multiply)(parser->cx, size, parse_operand(parser));
    return size;
}

static Size parse_sum(Parser *parser)
{
    Size size = parse_product(parser);
    for (bool adds; (adds = take(parser, "+")) || take(parser, "-");)
        size = (adds ? size_add : size_subtract)(parser->cx, size, parse_product(parser));
    return size;
}

bool dimension_from_formula(Context *cx, const char *formula, FindDimension *find, void *owner,
                            Size *size)
{
    if (!strpbrk(formula, "+-*/"))
        return false;
    Parser parser = {cx, formula, find, owner, 0, false};
    *size = parse_sum(&parser);
    return !parser.failed && !*parser.at;
}
