#include "import/script/module.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "op/script.h"

typedef LIST(Global *) Globals;

/* Past the line, and the block under it if there is one. */
static const Token *after_statement(const Token *token)
{
    while (token->kind != TOKEN_NEWLINE)
        token++;
    if ((++token)->kind != TOKEN_INDENT)
        return token;
    for (int depth = 0;; token++) {
        depth += (token->kind == TOKEN_INDENT) - (token->kind == TOKEN_DEDENT);
        if (!depth)
            return token + 1;
    }
}

static Global *define(Module *module, const Token *name, const Token *start)
{
    Global *global = NEW(module->source->cx, Global);
    global->start = start;
    if (!start || table_get_named(&module->globals, name->text))
        global->changed_at = name->at;
    table_put_named(module->source->cx, &module->globals, name->text, global);
    return global;
}

/* Marks the names that code which we skip might assign to, or change through a method. */
static void note_changes(Module *module, const Token *token, const Token *end)
{
    const Token *line = token;
    for (int depth = 0; token < end; token++) {
        depth += token_among(token, "( [ { ") - token_among(token, ") ] } ");
        if (token->kind > TOKEN_SYMBOL || token_reads(token, ";"))
            line = token + 1;
        bool mutates = token_among(token, "append extend insert pop remove reverse sort clear ") &&
                       token > line && token_reads(token - 1, ".");
        bool counts = token_reads(token, "in") && token_reads(line, "for");
        if (depth ||
            !(mutates || counts || token_among(token, "= += -= *= /= //= %= <<= >>= **= |= ")))
            continue;
        for (int inner = 0; line < token; line++) {
            inner += token_reads(line, "[") - token_reads(line, "]");
            if (line->kind == TOKEN_NAME && !inner)
                define(module, line, NULL);
        }
    }
}

/* `global` lets a function assign a name anywhere, and `import` replaces one that is there. */
static void note_rebinding(Module *module, const Token *token)
{
    for (bool binds = false; token->kind != TOKEN_END; token++) {
        binds = token_among(token, "global import ") ||
                (binds && token->kind != TOKEN_NEWLINE && !token_reads(token, ";"));
        Global *global = binds && token->kind == TOKEN_NAME
                             ? table_get_named(&module->globals, token->text)
                             : NULL;
        if (global && !global->is_function && !global->changed_at)
            global->changed_at = token->at;
    }
}

static void check_format(Module *module, const Token *call)
{
    Parser parser = {module->source, call + 1, 0};
    syntax_expect(&parser, "(");
    const char *digits = parser.token->text;
    if (parser.token->kind != TOKEN_NUMBER || digits[strspn(digits, "0123456789")])
        syntax_refuse(&parser, "the number of a format");
    if (strtod(digits, NULL) > SCRIPT_FORMAT)
        source_fail(module->source, parser.token->at,
                    "the script has format %s, and this Ingot reads those up to %d\n"
                    "  help: use a newer Ingot",
                    digits, SCRIPT_FORMAT);
}

/* `@script`, under any path: `@tvm.te.hybrid.script`. */
static bool is_script_decorator(const Token *token, const Token *end)
{
    return token_reads(token, "@") && token_reads(end - 2, "script");
}

/* The token after the `=` of `M, N = ...` or `(M, N) = ...`, or NULL for another statement. */
static const Token *after_targets(const Token *token)
{
    bool is_bracketed = token_among(token, "( [ ");
    const Token *first = token += is_bracketed;
    while (token->kind == TOKEN_NAME && token_reads(token + 1, ","))
        token += 2;
    if (token == first)
        return NULL;
    token += token->kind == TOKEN_NAME;
    if (is_bracketed && !token_among(token++, ") ] "))
        return NULL;
    return token_reads(token, "=") ? token + 1 : NULL;
}

static void define_targets(Module *module, const Token *token, const Token *value)
{
    int count = 0, position = 0;
    for (const Token *name = token; name < value; name++)
        count += name->kind == TOKEN_NAME;
    for (; token < value; token++)
        if (token->kind == TOKEN_NAME) {
            Global *global = define(module, token, value);
            global->position = position++;
            global->siblings = count;
        }
}

static Globals scan(Module *module, const Token *token)
{
    Globals functions = {0};
    for (bool decorated = false; token->kind != TOKEN_END;) {
        if (token->kind == TOKEN_INDENT)
            source_fail(module->source, token->at, "this line is indented, but is in no block");
        const Token *end = after_statement(token);
        if (token_reads(token, "def") && token[1].kind == TOKEN_NAME) {
            Global *global = define(module, token + 1, token);
            *global = (Global){token, .is_function = true, .is_decorated = decorated};
            list_push(module->source->cx, &functions, global);
        } else if (token_reads(token, "script_format")) {
            check_format(module, token);
        } else if (end[-1].kind == TOKEN_DEDENT &&
                   !token_among(token, "if elif else for while with try except finally class "
                                       "async match ")) {
            source_fail(module->source, token->at,
                        "an indented block follows this line, which does not open one");
        } else if (token->kind == TOKEN_NAME && token_reads(token + 1, "=")) {
            define(module, token, token + 2);
            note_changes(module, token + 2, end);
        } else if (token->kind == TOKEN_NAME && token_reads(token + 1, ":") &&
                   token[2].kind == TOKEN_NAME && token_reads(token + 3, "=") &&
                   !token_among(token, "else try except finally ")) {
            define(module, token, token + 4);
            note_changes(module, token + 4, end);
        } else if (after_targets(token)) {
            define_targets(module, token, after_targets(token));
            note_changes(module, after_targets(token), end);
        } else if (!token_reads(token, "class") && !token_reads(token + 1, "__name__")) {
            note_changes(module, token, end);
        }
        decorated = is_script_decorator(token, end) || (decorated && token_reads(token, "@"));
        token = end;
    }
    return functions;
}

static void note_uses(Module *module, const Global *user)
{
    const Token *end = after_statement(user->start);
    for (const Token *token = user->start; token < end; token++) {
        bool calls = token->kind == TOKEN_NAME && token_reads(token + 1, "(");
        Global *used = calls ? table_get_named(&module->globals, token->text) : NULL;
        if (used && used != user)
            used->is_used = true;
    }
}

static Global *choose_entry(Module *module, Globals functions)
{
    Globals candidates = {0};
    for (int i = 0; i < functions.count; i++)
        if (functions.items[i]->is_decorated) {
            module_function(module, functions.items[i]);
            list_push(module->source->cx, &candidates, functions.items[i]);
        }
    candidates = candidates.count ? candidates : functions;
    if (!candidates.count)
        source_fail(module->source, module->source->text,
                    "the file defines no function at its top level\n"
                    "  help: a script is a function under @script; see docs/script.md");
    for (int i = 0; i < candidates.count; i++)
        note_uses(module, candidates.items[i]);
    for (int i = candidates.count - 1; i >= 0; i--)
        if (!candidates.items[i]->is_used)
            return candidates.items[i];
    return candidates.items[candidates.count - 1];
}

Module *module_open(Context *cx, const char *path, Bytes file)
{
    Module *module = NEW(cx, Module);
    module->source = source_open(cx, path, file);
    const Token *tokens = script_tokens(module->source);
    Globals functions = scan(module, tokens);
    note_rebinding(module, tokens);
    module->entry = module_function(module, choose_entry(module, functions));
    return module;
}

const Function *module_function(const Module *module, Global *global)
{
    if (!global->function)
        global->function = syntax_function(&(Parser){module->source, global->start, 0});
    return global->function;
}

const Syntax *module_constant(const Module *module, const Global *global)
{
    Parser parser = {module->source, global->start, 0};
    const Syntax *value = syntax_expressions(&parser);
    if (parser.token->kind != TOKEN_NEWLINE && !token_reads(parser.token, ";"))
        syntax_refuse(&parser, "the end of the line");
    return value;
}
