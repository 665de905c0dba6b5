/* Parses a file's outline: its header, definitions and metadata section. */
#include <string.h>

#include "base/contents.h"
#include "import/relay/call.h"
#include "import/relay/parser.h"
#include "import/relay/relay.h"

/* The unsupported operators that one message lists. */
enum { LISTED_OPERATORS = 50 };

bool relay_recognize(Bytes file)
{
    static const char *const openings[] = {"#[version", "v0.0.", "def @",
                                           "fn (%",     "fn(%",  "free_var %"};
    file = contents_trimmed(file);
    for (int i = 0; i < COUNT(openings); i++)
        if (contents_start_with(file, openings[i]))
            return true;
    return false;
}

static void read_header(Parser *parser)
{
    Scanner *scanner = &parser->scanner;
    const char *at = scanner->at, *version;
    if (strncmp(at, "v0.", 3) == 0) {
        version = scan_word(scanner, "a version") + 1;
    } else if (scan_accept(scanner, "#[")) {
        scan_expect(scanner, "version");
        scan_expect(scanner, "=");
        version = scan_string(scanner);
        if (!version)
            scan_fail_expecting(scanner, "a version in quotes");
        scan_expect(scanner, "]");
    } else {
        return;
    }
    if (strcmp(version, "0.0.4") == 0)
        parser->program.era = TVM_0_6;
    else if (strcmp(version, "0.0.5") != 0)
        source_fail(scanner->source, at,
                    "version %s of Relay's text is not supported; 0.0.4 and 0.0.5 are\n"
                    "  help: print the module with a TVM from 0.6 to 0.19",
                    printable(parser->cx, version));
}

Definition *parser_definition(Parser *parser)
{
    if (!scan_sees(&parser->scanner, "@"))
        scan_fail_expecting(&parser->scanner, "a name such as @main");
    const char *name = scan_new_name(&parser->scanner);
    Definition *definition = table_get_named(&parser->definitions, name);
    if (!definition) {
        definition = NEW(parser->cx, Definition);
        definition->name = name;
        table_put_named(parser->cx, &parser->definitions, name, definition);
    }
    return definition;
}

static void skip_definition(Scanner *scanner)
{
    scan_skip_to(scanner, "{");
    scan_expect(scanner, "{");
    scan_skip_to(scanner, "}");
    scan_expect(scanner, "}");
}

static void read_definition(Parser *parser, Function *function)
{
    parser->scanner.at = function->at;
    parser->variables = (Table){0};
    parser->outer = function;
    parser_read_function(parser, function);
}

/* Frontends leave TVM's whole prelude in a module, with its data types and pattern matching. So
 * only @main is read at once; other functions are read if something calls them. */
static Function *read_definitions(Parser *parser)
{
    Scanner *scanner = &parser->scanner;
    const char *start = scanner->at;
    Function *entry = NULL, *last = NULL;
    int count = 0;
    while (scan_sees(scanner, "def") || scan_sees(scanner, "type")) {
        if (!scan_accept(scanner, "def")) {
            skip_definition(scanner);
            continue;
        }
        const char *at = scanner->at;
        Definition *definition = parser_definition(parser);
        if (definition->function.at)
            source_fail(scanner->source, at, "'@%s' is already defined, on line %d",
                        printable(parser->cx, definition->name),
                        source_line(scanner->source, definition->function.at));
        last = &definition->function;
        last->at = scanner->at;
        count++;
        if (strcmp(definition->name, "main") == 0)
            read_definition(parser, entry = last);
        else
            skip_definition(scanner);
    }
    if (!entry && count != 1)
        source_fail(scanner->source, start,
                    "no function is called @main\n  help: give that name to the one to compile");
    return entry ? entry : last;
}

static void read_used_definitions(Parser *parser, Function *entry)
{
    if (!entry->body)
        read_definition(parser, entry);
    for (int i = 0; i < parser->used.count; i++) {
        Definition *definition = parser->used.items[i];
        if (!definition->function.at)
            source_fail(parser->scanner.source, definition->first_use, "there is no function '@%s'",
                        printable(parser->cx, definition->name));
        if (!definition->function.body)
            read_definition(parser, &definition->function);
    }
}

static void refuse_unknown_operators(const Parser *parser)
{
    if (!parser->unknown.count)
        return;
    Source *source = parser->scanner.source;
    Text others = text_new(parser->cx);
    for (int i = 1; i < parser->unknown.count && i < LISTED_OPERATORS; i++)
        text_print(&others, "\n  nor is '%s', on line %d", parser->unknown.items[i]->name,
                   source_line(source, parser->unknown.items[i]->at));
    source_fail(source, parser->unknown.items[0]->at,
                "the operator '%s' is not supported%s\n"
                "  help: write it with those that `ingot operators` lists",
                parser->unknown.items[0]->name, text_string(&others));
}

Program relay_parse(Source *source)
{
    Parser parser = {.cx = source->cx,
                     .scanner = {source, source->text},
                     .operators = relay_translations(source->cx)};
    Scanner *scanner = &parser.scanner;
    scan_advance(scanner, 0);
    read_header(&parser);
    Function *entry;
    if (scan_sees(scanner, "def") || scan_sees(scanner, "type")) {
        entry = read_definitions(&parser);
    } else {
        parser.outer = entry = NEW(parser.cx, Function);
        parser_read_bare(&parser, entry);
    }
    if (scan_accept(scanner, "#[metadata]") || scan_accept(scanner, "METADATA:"))
        parser.program.metadata = scanner->at;
    else if (*scanner->at)
        scan_fail_expecting(scanner, "a definition, the metadata section or the end of the file");
    read_used_definitions(&parser, entry);
    refuse_unknown_operators(&parser);
    parser.program.entry = entry;
    return parser.program;
}
