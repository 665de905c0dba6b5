#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "import/script/translator.h"

/* Calls and the module's constants nest expressions further than their text does. */
enum { MAX_EVALUATION_DEPTH = 4 * MAX_SCRIPT_EXPRESSION };

static Item truth(Translator *t, bool holds, const char *at)
{
    return item_weak(t->cx, DTYPE_BOOL, (Value){.integer = holds}, at);
}

static int base_of(const char *digits)
{
    if (digits[0] != '0' || !digits[1])
        return 10;
    return strchr("xX", digits[1])   ? 16
           : strchr("oO", digits[1]) ? 8
           : strchr("bB", digits[1]) ? 2
                                     : 10;
}

static Item number(Translator *t, const Syntax *syntax)
{
    Text plain = text_new(t->cx);
    for (const char *at = syntax->text; *at; at++)
        text_add_bytes(&plain, at, *at != '_');
    const char *digits = text_string(&plain);
    int base = base_of(digits);
    bool is_real = base == 10 && strpbrk(digits, ".eE");
    digits += base == 10 ? 0 : 2;
    char *end;
    errno = 0;
    Value value = is_real ? (Value){.real = strtod(digits, &end)}
                          : (Value){.integer = (int64_t)strtoull(digits, &end, base)};
    if (*end || end == digits || (!is_real && base == 10 && digits[0] == '0' && value.integer))
        refuse(t, syntax->at, "this is not a number as Python writes them");
    if (!is_real && errno)
        refuse(t, syntax->at, "this integer needs more than 64 bits");
    if (!is_real && value.integer < 0)
        return item_number(expr_literal(t->cx, DTYPE_UINT64, value), syntax->at);
    return item_weak(t->cx, is_real ? DTYPE_FLOAT64 : DTYPE_INT64, value, syntax->at);
}

Item evaluate_global(Translator *t, const Syntax *syntax)
{
    Frame *caller = frame_enter_global(t, syntax->at);
    Item item = evaluate_syntax(t, syntax);
    frame_leave_global(t, caller, syntax->at);
    return item;
}

static Item global_constant(Translator *t, const Syntax *name, const Global *global)
{
    const char *shown = printable(t->cx, name->text);
    if (global->changed_at)
        refuse(t, global->changed_at,
               "the script uses '%s', whose value only running this code would show\n"
               "  help: assign it once, with a plain `%s = ...` at the top level",
               shown, shown);
    if (global->is_function)
        refuse(t, name->at, "'%s' is a function, so it can only be called", shown);
    Item *item = table_get_named(&t->constants, name->text);
    if (item && !item->at)
        refuse(t, name->at, "'%s' is defined in terms of itself", shown);
    if (item)
        return *item;
    item = NEW(t->cx, Item);
    table_put_named(t->cx, &t->constants, name->text, item);
    Item value = evaluate_global(t, module_constant(t->module, global));
    if (global->siblings && (value.kind != ITEM_TUPLE || value.count != global->siblings))
        refuse(t, global->start->at, "a tuple of %d is needed here", global->siblings);
    *item = global->siblings ? value.items[global->position] : value;
    if (item->kind == ITEM_TENSOR && !tensor_notes(item->tensor)->is_named) {
        tensor_notes(item->tensor)->is_named = true;
        item->tensor->buffer.name = name->text;
    }
    return *item;
}

static Item name_value(Translator *t, const Syntax *name)
{
    Item item = {.kind = ITEM_NONE};
    DType dtype;
    if (name_read(t, name, &item) || strcmp(name->text, "None") == 0)
        return item;
    if (strcmp(name->text, "True") == 0 || strcmp(name->text, "False") == 0)
        return truth(t, name->text[0] == 'T', name->at);
    const Global *global = table_get_named(&t->module->globals, name->text);
    if (global)
        return global_constant(t, name, global);
    if (!dtype_from_name(name->text, &dtype))
        refuse(t, name->at, "nothing is named '%s' here", printable(t->cx, name->text));
    return (Item){ITEM_TEXT, .text = name->text};
}

bool syntax_calls_own(const Translator *t, const Syntax *syntax)
{
    if (syntax->kind == SYNTAX_CALL && syntax->parts.items[0]->kind == SYNTAX_NAME) {
        const Global *called = table_get_named(&t->module->globals, syntax->parts.items[0]->text);
        if (called && called->is_function)
            return true;
    }
    for (int i = 0; i < syntax->parts.count; i++)
        if (syntax->parts.items[i] && syntax_calls_own(t, syntax->parts.items[i]))
            return true;
    return false;
}

Item item_before(Translator *t, Item item, const Syntax *later)
{
    return syntax_calls_own(t, later) ? item_captured(t, item, 0) : item;
}

static Item tuple(Translator *t, const Syntax *syntax)
{
    Item *items = NEW_ARRAY(t->cx, Item, syntax->parts.count);
    bool calls = syntax_calls_own(t, syntax);
    for (int i = 0; i < syntax->parts.count; i++) {
        items[i] = evaluate_syntax(t, syntax->parts.items[i]);
        items[i] = calls ? item_captured(t, items[i], 0) : items[i];
    }
    return (Item){ITEM_TUPLE, .items = items, .count = syntax->parts.count};
}

static Expr *decided(Translator *t, bool holds)
{
    return expr_integer(t->cx, DTYPE_BOOL, holds);
}

/* A bool, which is a literal unless sizes that vary are compared. */
static Expr *equality(Translator *t, Item a, Item b, int depth)
{
    count_work(t, t->at, 1);
    if (a.kind == ITEM_NONE || b.kind == ITEM_NONE)
        return decided(t, a.kind == b.kind);
    if (depth > MAX_SCRIPT_EXPRESSION || a.tensor || b.tensor)
        refuse(t, t->at, "these cannot be compared");
    if (a.kind != b.kind || a.count != b.count)
        return decided(t, false);
    Size size;
    if (item_varies(t, a, &size) || item_varies(t, b, &size))
        return number_apply(t, SCALAR_EQUAL, a, b, t->at).number;
    if (a.kind == ITEM_NUMBER)
        return decided(t, known_real(t, a, "this") == known_real(t, b, "this"));
    Expr *all = decided(t, !a.text || strcmp(a.text, b.text) == 0);
    for (int i = 0; i < a.count && !expr_is_integer(all, 0); i++) {
        Expr *part = equality(t, a.items[i], b.items[i], depth + 1);
        all = expr_is_integer(part, 0) ? part : expr_binary(t->cx, SCALAR_AND, all, part);
    }
    return all;
}

static Item answer(Translator *t, Expr *holds, const char *at)
{
    return holds->kind == EXPR_LITERAL ? truth(t, holds->value.integer, at)
                                       : item_number(holds, at);
}

static bool is_numeric(Item item)
{
    return item.kind == ITEM_NUMBER || item.kind == ITEM_TENSOR;
}

static Expr *membership(Translator *t, Item item, Item tuple)
{
    if (tuple.kind != ITEM_TUPLE)
        refuse(t, tuple.at, "`in` needs a tuple, not %s", item_kind_text(tuple));
    Expr *any = decided(t, false);
    for (int i = 0; i < tuple.count && !expr_is_integer(any, 1); i++) {
        Expr *one = equality(t, item, tuple.items[i], 0);
        any = expr_is_integer(one, 1) ? one : expr_binary(t->cx, SCALAR_OR, any, one);
    }
    return any;
}

Item item_combine(Translator *t, const char *symbol, Item a, Item b, const char *at)
{
    t->at = at;
    if (strcmp(symbol, "in") == 0)
        return answer(t, membership(t, a, b), at);
    bool equals = strcmp(symbol, "==") == 0;
    if ((equals || strcmp(symbol, "!=") == 0) && !(is_numeric(a) && is_numeric(b))) {
        Expr *same = equality(t, a, b, 0);
        return answer(t, equals ? same : expr_not(t->cx, same), at);
    }
    if (strcmp(symbol, "+") != 0 || a.kind != ITEM_TUPLE || b.kind != ITEM_TUPLE)
        return number_binary(t, symbol, a, b, at);
    count_work(t, at, (int64_t)a.count + b.count);
    Item *items = NEW_ARRAY(t->cx, Item, a.count + b.count);
    for (int i = 0; i < a.count + b.count; i++)
        items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    return (Item){ITEM_TUPLE, at, .items = items, .count = a.count + b.count};
}

/* Whether evaluating it needlessly is harmless. */
static bool is_harmless(Block statements, const Expr *value)
{
    return !statements.first && !expr_has_load(value);
}

static Block assigning(Translator *t, Block statements, Expr *variable, Expr *value)
{
    block_append(t->cx, &statements, (Stmt){.kind = STMT_ASSIGN, .set = {variable, value}});
    forget_value(t, variable);
    return statements;
}

/* Each side's block holds the statements that only it needs. */
static Item chosen_side(Translator *t, Expr *condition, Item *sides, const Block *blocks,
                        const Syntax *syntax)
{
    if (sides[0].weak && sides[1].weak)
        sides[0] = item_number(item_typed(t, sides[0]), sides[0].at);
    DType dtype = item_common_type(t, sides[0], sides[1]);
    Expr *a = item_cast(t, sides[0], dtype), *b = item_cast(t, sides[1], dtype);
    if (is_harmless(blocks[0], a) && is_harmless(blocks[1], b))
        return item_number(expr_select(t->cx, condition, a, b), syntax->at);
    Expr *chosen = emit_variable(t, "chosen", expr_integer(t->cx, dtype, 0));
    emit_branches(t, condition, assigning(t, blocks[0], chosen, a),
                  assigning(t, blocks[1], chosen, b));
    return item_number(chosen, syntax->at);
}

static Item choice(Translator *t, const Syntax *syntax)
{
    Expr *condition = item_condition(t, evaluate_syntax(t, syntax->parts.items[1]));
    if (condition->kind == EXPR_LITERAL)
        return evaluate_syntax(t, syntax->parts.items[condition->value.integer ? 0 : 2]);
    Item sides[2];
    Block blocks[2];
    for (int i = 0; i < 2; i++) {
        level_open(t, syntax->at);
        sides[i] = item_as_number(t, evaluate_syntax(t, syntax->parts.items[i ? 2 : 0]));
        blocks[i] = level_close(t);
    }
    return chosen_side(t, condition, sides, blocks, syntax);
}

/* Closes the level in which `right` was evaluated, which runs only if `left` does not decide. */
static Expr *short_circuit(Translator *t, ScalarOp op, Expr *left, Expr *right)
{
    Block statements = level_close(t), nothing = {0};
    if (is_harmless(statements, right))
        return expr_binary(t->cx, op, left, right);
    Expr *holds = emit_variable(t, "holds", expr_integer(t->cx, DTYPE_BOOL, op == SCALAR_OR));
    statements = assigning(t, statements, holds, right);
    if (op == SCALAR_AND)
        emit_branches(t, left, statements, nothing);
    else
        emit_branches(t, left, nothing, statements);
    return holds;
}

static Expr *truth_of(Translator *t, Item item)
{
    if (is_numeric(item) || item.kind == ITEM_FLAT)
        return item_condition(t, item);
    return expr_integer(t->cx, DTYPE_BOOL,
                        item.kind == ITEM_TEXT ? item.text[0] != 0 : item.count > 0);
}

/* As in Python, the result is the operand that decides, and need not be a bool. */
static Item logical(Translator *t, ScalarOp op, const Syntax *syntax)
{
    const Syntax *second = syntax->parts.items[1];
    Item left = item_before(t, evaluate_syntax(t, syntax->parts.items[0]), second);
    Expr *holds = truth_of(t, left);
    if (holds->kind == EXPR_LITERAL)
        return expr_is_integer(holds, op == SCALAR_OR) ? left : evaluate_syntax(t, second);
    left = item_as_number(t, left);
    if (left.number->dtype != DTYPE_BOOL) {
        left = number_shared(t, left);
        holds = item_condition(t, left);
    }
    level_open(t, syntax->at);
    Item right = item_as_number(t, evaluate_syntax(t, second));
    if (left.number->dtype == DTYPE_BOOL && right.number->dtype == DTYPE_BOOL)
        return item_number(short_circuit(t, op, holds, item_condition(t, right)), syntax->at);
    Item sides[2] = {left, left};
    Block blocks[2] = {0};
    sides[op == SCALAR_OR] = right;
    blocks[op == SCALAR_OR] = level_close(t);
    return chosen_side(t, holds, sides, blocks, syntax);
}

/* The comparisons from `position` on, where `left` is the operand before. */
static Item chain(Translator *t, const Syntax *syntax, int position, Item left)
{
    const Syntax *link = syntax->parts.items[position];
    left = item_before(t, left, link);
    Item right = evaluate_syntax(t, link->parts.items[0]);
    bool is_last = position + 1 == syntax->parts.count;
    right = is_last || right.kind != ITEM_NUMBER ? right : number_shared(t, right);
    Item holds = item_combine(t, link->text, left, right, link->at);
    Expr *first = item_condition(t, holds);
    if (is_last || expr_is_integer(first, 0))
        return holds;
    if (first->kind == EXPR_LITERAL)
        return chain(t, syntax, position + 1, right);
    level_open(t, link->at);
    Expr *rest = item_condition(t, chain(t, syntax, position + 1, right));
    return item_number(short_circuit(t, SCALAR_AND, first, rest), syntax->at);
}

static Item binary(Translator *t, const Syntax *syntax)
{
    if (strcmp(syntax->text, "and") == 0 || strcmp(syntax->text, "or") == 0)
        return logical(t, syntax->text[0] == 'a' ? SCALAR_AND : SCALAR_OR, syntax);
    Item left = item_before(t, evaluate_syntax(t, syntax->parts.items[0]), syntax->parts.items[1]);
    return item_combine(t, syntax->text, left, evaluate_syntax(t, syntax->parts.items[1]),
                        syntax->at);
}

static int slice_bound(Translator *t, const Syntax *bound, int count, int otherwise)
{
    int64_t at = bound ? known_integer(t, evaluate_syntax(t, bound), "a slice's bound") : otherwise;
    return (int)clamped(at < 0 ? at + count : at, 0, count);
}

static Item subscript(Translator *t, const Syntax *syntax)
{
    Item owner = evaluate_syntax(t, syntax->parts.items[0]);
    const Syntax *index = syntax->parts.items[1];
    if (index->kind != SYNTAX_SLICE || owner.kind != ITEM_TUPLE)
        return tensor_subscript(t, owner, evaluate_syntax(t, index), syntax->at);
    int start = slice_bound(t, index->parts.items[0], owner.count, 0);
    int end = slice_bound(t, index->parts.items[1], owner.count, owner.count);
    return (Item){ITEM_TUPLE, .items = owner.items + start, .count = (int)larger(end - start, 0)};
}

static Item evaluate_kind(Translator *t, const Syntax *syntax)
{
    const Syntax *const *parts = syntax->parts.items;
    switch ((int)syntax->kind) {
    case SYNTAX_NAME:
        return name_value(t, syntax);
    case SYNTAX_NUMBER:
        return number(t, syntax);
    case SYNTAX_STRING:
        return (Item){ITEM_TEXT, .text = syntax->text};
    case SYNTAX_TUPLE:
        return tuple(t, syntax);
    case SYNTAX_UNARY:
        return number_unary(t, syntax->text, evaluate_syntax(t, parts[0]), syntax->at);
    case SYNTAX_BINARY:
        return binary(t, syntax);
    case SYNTAX_CHAIN:
        return chain(t, syntax, 1, evaluate_syntax(t, parts[0]));
    case SYNTAX_CHOICE:
        return choice(t, syntax);
    case SYNTAX_CALL:
        return call_evaluate(t, syntax);
    case SYNTAX_SUBSCRIPT:
        return subscript(t, syntax);
    case SYNTAX_ATTRIBUTE:
        return tensor_attribute(t, evaluate_syntax(t, parts[0]), syntax);
    }
    refuse(t, syntax->at, "only tuples can be sliced\n  help: loop over a tensor's elements");
}

Item evaluate_syntax(Translator *t, const Syntax *syntax)
{
    count_work(t, syntax->at, 1);
    if (++t->depth > MAX_EVALUATION_DEPTH)
        refuse(t, syntax->at, "this is nested too deeply, with its calls; the limit is %d",
               MAX_EVALUATION_DEPTH);
    Item item = evaluate_kind(t, syntax);
    t->depth--;
    item.at = syntax->at;
    return item;
}
