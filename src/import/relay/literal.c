/* Parses types and the values of attributes. */
#include "base/text.h"
#include "import/relay/syntax.h"

void relay_check_depth(Scanner *scanner, int depth)
{
    if (depth > MAX_RELAY_DEPTH)
        source_fail(scanner->source, scanner->at,
                    "this is nested too deeply; the limit is %d levels\n"
                    "  help: name the inner parts with `let`",
                    MAX_RELAY_DEPTH);
}

static int64_t parse_count(Scanner *scanner, const char *wanted)
{
    Number number;
    Scanner start = *scanner;
    if (!scan_number(scanner, &number) || dtype_is_float(number.dtype) || number.integer < 0)
        scan_fail_expecting(&start, wanted);
    return number.integer;
}

static void parse_meta(Scanner *scanner, Literal *literal)
{
    scan_expect(scanner, "[");
    literal->meta.key = scan_word(scanner, "a kind of object, such as relay.Constant");
    scan_expect(scanner, "]");
    scan_expect(scanner, "[");
    literal->meta.index = parse_count(scanner, "an index");
    scan_expect(scanner, "]");
}

Literal relay_parse_literal(Scanner *scanner, int depth)
{
    relay_check_depth(scanner, depth);
    Literal literal = {.kind = LITERAL_LIST, .at = scanner->at, .list = {0}};
    const char *close = *scanner->at == '(' ? ")" : "]";
    if (scan_accept(scanner, "[") || scan_accept(scanner, "(")) {
        while (scan_next_item(scanner, close, literal.list.count))
            list_push(scanner->source->cx, &literal.list, relay_parse_literal(scanner, depth + 1));
    } else if (scan_number(scanner, &literal.number)) {
        literal.kind = LITERAL_NUMBER;
    } else if (scan_sees(scanner, "\"")) {
        literal.kind = LITERAL_STRING;
        literal.string = scan_string(scanner);
    } else if (scan_accept(scanner, "None") || scan_accept(scanner, "nullptr")) {
        literal.kind = LITERAL_NONE;
    } else if (scan_accept(scanner, "meta")) {
        literal.kind = LITERAL_META;
        parse_meta(scanner, &literal);
    } else {
        scan_fail_expecting(scanner, "a number, a string, a list, True, False or None");
    }
    return literal;
}

static DType parse_dtype(Scanner *scanner, const char *wanted)
{
    const char *at = scanner->at, *name = scan_word(scanner, wanted);
    DType dtype;
    if (!dtype_from_name(name, &dtype) || dtype_is_tiny(dtype))
        source_fail(scanner->source, at,
                    "the type '%s' is not supported\n"
                    "  help: write a type as float32, Tensor[(1, 8), int8] or a tuple of those",
                    name);
    return dtype;
}

static int64_t parse_size(Scanner *scanner)
{
    if (scan_accept(scanner, "?"))
        return -1;
    if (!scan_accept(scanner, "meta"))
        return parse_count(scanner, "a size");
    Literal symbol;
    parse_meta(scanner, &symbol);
    return -1;
}

static Type parse_tensor_type(Scanner *scanner)
{
    Type type = {0};
    scan_expect(scanner, "[");
    scan_expect(scanner, "(");
    while (scan_next_item(scanner, ")", type.rank)) {
        if (type.rank == MAX_RANK)
            source_fail(scanner->source, scanner->at, "too many axes; the limit is %d", MAX_RANK);
        type.dims[type.rank++] = parse_size(scanner);
    }
    scan_expect(scanner, ",");
    type.dtype = parse_dtype(scanner, "an element type");
    scan_expect(scanner, "]");
    return type;
}

const Annotation *relay_parse_type(Scanner *scanner, int depth)
{
    relay_check_depth(scanner, depth);
    Context *cx = scanner->source->cx;
    Annotation *type = NEW(cx, Annotation);
    type->at = scanner->at;
    type->is_function = scan_accept(scanner, "fn");
    if (scan_accept(scanner, "(")) {
        type->is_tuple = !type->is_function;
        while (scan_next_item(scanner, ")", type->fields.count))
            list_push(cx, &type->fields, relay_parse_type(scanner, depth + 1));
    } else if (scan_accept(scanner, "Tensor")) {
        type->tensor = parse_tensor_type(scanner);
    } else {
        type->tensor = type_scalar(parse_dtype(scanner, "a type"));
    }
    if (type->is_function) {
        scan_expect(scanner, "->");
        (void)relay_parse_type(scanner, depth + 1);
    }
    return type;
}
