/* Expressions as Python that means the same under NumPy and when it is read back. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "target/script/writer.h"

/* Python's precedence, weakest first. */
typedef enum {
    BINDS_AS_CHOICE,
    BINDS_AS_OR,
    BINDS_AS_AND,
    BINDS_AS_NOT,
    BINDS_AS_TEST,
    BINDS_AS_BITS,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_SIGN,
    BINDS_TIGHTLY,
} Binding;

typedef struct {
    const char *text;
    Binding binding;
    bool plain; /* an int32 that Python may hold as its own unbounded integer */
} Piece;

/* Bytes that are no UTF-8 become lone surrogates, as in Python's own file names. */
const char *python_string(Context *cx, const char *text)
{
    Text raw = text_new(cx), escaped = text_new(cx);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const char *ascii = strchr("\"\\", *at) ? "\\%c" : isprint(*at) ? "%c" : "\\x%02x";
        text_print(&raw, *at < 0x80 ? ascii : "%c", *at);
        text_print(&escaped, *at < 0x80 ? ascii : "\\udc%02x", *at);
    }
    bool is_utf8 = is_plain_utf8(text_string(&raw));
    return format(cx, "\"%s\"", text_string(is_utf8 ? &raw : &escaped));
}

/* The shortest decimal that reads back, by way of a double, as the same number. */
const char *python_real(Context *cx, DType dtype, double real)
{
    const char *digits = format(cx, "%.1f", real);
    bool is_short = fabs(real) < 1e7 && strtod(digits, NULL) == real;
    for (int count = 1; !is_short; count++) {
        digits = format(cx, "%.*g", count, real);
        is_short = value_of_real(dtype, strtod(digits, NULL)).real == real;
    }
    return strpbrk(digits, ".e") ? digits : format(cx, "%s.0", digits);
}

static Piece atom(const char *text)
{
    return (Piece){text, BINDS_TIGHTLY, false};
}

static Piece literal(Context *cx, DType dtype, Value value)
{
    const char *type = dtype_name(dtype);
    if (dtype == DTYPE_BOOL)
        return atom(value.integer ? "True" : "False");
    if (dtype == DTYPE_INT32)
        return (Piece){format(cx, "%" PRId64, value.integer),
                       value.integer < 0 ? BINDS_AS_SIGN : BINDS_TIGHTLY, true};
    if (dtype == DTYPE_UINT64)
        return atom(format(cx, "%s(%" PRIu64 ")", type, (uint64_t)value.integer));
    if (!dtype_is_float(dtype))
        return atom(format(cx, "%s(%" PRId64 ")", type, value.integer));
    if (isfinite(value.real))
        return atom(format(cx, "%s(%s)", type, python_real(cx, dtype, value.real)));
    const char *special = isnan(value.real) ? "nan" : value.real < 0 ? "ninf" : "inf";
    return atom(format(cx, "%s(\"%s\")", special, type));
}

static Piece piece_of(Writer *w, const Expr *expr);

static const char *bound(Context *cx, Piece piece, Binding least)
{
    return piece.binding >= least ? piece.text : format(cx, "(%s)", piece.text);
}

static Piece typed(Context *cx, Piece piece)
{
    return piece.plain ? atom(format(cx, "int32(%s)", piece.text)) : piece;
}

const char *python_expression(Writer *w, const Expr *expr)
{
    return piece_of(w, expr).text;
}

const char *python_typed(Writer *w, const Expr *expr)
{
    Piece piece = typed(w->cx, piece_of(w, expr));
    bool is_bare = expr->kind == EXPR_LITERAL && expr->dtype == DTYPE_BOOL;
    return is_bare ? format(w->cx, "bool(%s)", piece.text) : piece.text;
}

/* min, max and select return one of their operands as it is. */
static Piece call(Writer *w, const char *function, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    bool picks = op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM || op == SCALAR_SELECT, plain = false;
    Text text = text_new(w->cx);
    text_print(&text, "%s(", function);
    for (int i = 0; i < scalar_arity(op); i++) {
        Piece operand = piece_of(w, expr->apply.operands[i]);
        text_print(&text, "%s%s", i ? ", " : "", operand.text);
        plain |= picks && operand.plain;
    }
    text_add(&text, ")");
    return (Piece){text_string(&text), BINDS_TIGHTLY, plain};
}

static Piece prefix(Writer *w, const char *symbol, Binding binding, const Expr *expr)
{
    Piece operand = piece_of(w, expr->apply.operands[0]);
    operand = expr->may_wrap ? typed(w->cx, operand) : operand;
    const char *text = bound(w->cx, operand, BINDS_TIGHTLY);
    return (Piece){format(w->cx, "%s%s", symbol, text), binding, operand.plain};
}

static Piece join(Writer *w, Piece a, const char *symbol, Binding binding, Piece b)
{
    /* Comparisons would chain, and few readers know how Python ranks the bitwise operators. */
    Binding right = binding == BINDS_AS_BITS   ? BINDS_AS_SIGN
                    : binding == BINDS_AS_TEST ? BINDS_AS_SUM
                                               : binding + 1;
    Binding left = binding == BINDS_AS_BITS || binding == BINDS_AS_TEST ? right : binding;
    return (Piece){format(w->cx, "%s %s %s", bound(w->cx, a, left), symbol, bound(w->cx, b, right)),
                   binding, a.plain && b.plain && binding > BINDS_AS_TEST};
}

static Piece infix(Writer *w, const char *symbol, Binding binding, const Expr *expr)
{
    Piece a = piece_of(w, expr->apply.operands[0]), b = piece_of(w, expr->apply.operands[1]);
    if (expr->may_wrap && b.plain && binding >= BINDS_AS_SUM)
        a = typed(w->cx, a);
    return join(w, a, symbol, binding, b);
}

static Piece ordering(Writer *w, const char *symbol, const char *mirrored, const Expr *expr)
{
    Expr *const *operands = expr->apply.operands;
    if (operands[0]->kind != EXPR_LITERAL)
        return infix(w, symbol, BINDS_AS_TEST, expr);
    Piece subject = piece_of(w, operands[1]);
    return join(w, subject, mirrored, BINDS_AS_TEST, piece_of(w, operands[0]));
}

/* Python's forms skip an operand, which makes no difference unless that reads memory. */
static Piece logical(Writer *w, const Expr *expr)
{
    bool is_and = expr->apply.op == SCALAR_AND;
    if (expr->dtype != DTYPE_BOOL || expr_has_load(expr->apply.operands[1]))
        return infix(w, is_and ? "&" : "|", BINDS_AS_BITS, expr);
    return infix(w, is_and ? "and" : "or", is_and ? BINDS_AS_AND : BINDS_AS_OR, expr);
}

static Piece choice(Writer *w, const Expr *expr)
{
    Expr *const *operands = expr->apply.operands;
    if (expr_has_load(operands[1]) || expr_has_load(operands[2]))
        return call(w, "select", expr);
    Piece pieces[MAX_SCALAR_ARITY];
    const char *parts[MAX_SCALAR_ARITY];
    for (int i = 0; i < MAX_SCALAR_ARITY; i++) {
        pieces[i] = piece_of(w, operands[i]);
        parts[i] = bound(w->cx, pieces[i], BINDS_AS_OR);
    }
    return (Piece){format(w->cx, "%s if %s else %s", parts[1], parts[0], parts[2]), BINDS_AS_CHOICE,
                   pieces[1].plain || pieces[2].plain};
}

/* Ours truncates and Python's rounds down, so its symbols serve only where the two agree. */
static Piece division(Writer *w, const Expr *expr)
{
    bool quotient = expr->apply.op == SCALAR_DIVIDE;
    if (dtype_is_float(expr->dtype))
        return quotient ? infix(w, "/", BINDS_AS_PRODUCT, expr) : call(w, "fmod", expr);
    if (expr->apply.operands[0]->range.low >= 0 && expr->apply.operands[1]->range.low > 0)
        return infix(w, quotient ? "//" : "%", BINDS_AS_PRODUCT, expr);
    return call(w, quotient ? "truncdiv" : "truncmod", expr);
}

static Piece application(Writer *w, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    switch ((int)op) {
    case SCALAR_CAST:
        return call(w, dtype_name(expr->dtype), expr);
    case SCALAR_BIT_CAST:
        return atom(format(w->cx, "bit_cast(%s, \"%s\", \"%s\")",
                           python_expression(w, expr->apply.operands[0]),
                           dtype_name(expr->apply.operands[0]->dtype), dtype_name(expr->dtype)));
    case SCALAR_SELECT:
        return choice(w, expr);
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
        return infix(w, op == SCALAR_ADD ? "+" : "-", BINDS_AS_SUM, expr);
    case SCALAR_MULTIPLY:
        return infix(w, "*", BINDS_AS_PRODUCT, expr);
    case SCALAR_DIVIDE:
    case SCALAR_REMAINDER:
        return division(w, expr);
    case SCALAR_MINIMUM:
    case SCALAR_MAXIMUM:
        return call(w, op == SCALAR_MINIMUM ? "min" : "max", expr);
    case SCALAR_NEGATE:
        return prefix(w, "-", BINDS_AS_SIGN, expr);
    case SCALAR_ABSOLUTE:
        return call(w, "abs", expr);
    case SCALAR_EQUAL:
    case SCALAR_NOT_EQUAL:
        return infix(w, op == SCALAR_EQUAL ? "==" : "!=", BINDS_AS_TEST, expr);
    case SCALAR_LESS:
        return ordering(w, "<", ">", expr);
    case SCALAR_LESS_EQUAL:
        return ordering(w, "<=", ">=", expr);
    case SCALAR_AND:
    case SCALAR_OR:
        return logical(w, expr);
    case SCALAR_XOR:
        return infix(w, "^", BINDS_AS_BITS, expr);
    case SCALAR_NOT:
        return expr->dtype == DTYPE_BOOL ? prefix(w, "not ", BINDS_AS_NOT, expr)
                                         : prefix(w, "~", BINDS_AS_SIGN, expr);
    }
    return call(w, scalar_name(op), expr);
}

static Piece element(Writer *w, const Expr *load)
{
    const Array *array = (const Array *)load->load.buffer;
    if (array->is_scalar)
        return atom(array->buffer.name);
    const Index *index = load->load.index;
    Text text = text_new(w->cx);
    text_print(&text, "%s[%s", array->buffer.name, index->rank ? "" : "()");
    for (int axis = 0; axis < index->rank; axis++)
        text_print(&text, "%s%s", axis ? ", " : "", python_expression(w, index->at[axis]));
    text_add(&text, "]");
    return atom(text_string(&text));
}

static Piece piece_of(Writer *w, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LITERAL:
        return literal(w->cx, expr->dtype, expr->value);
    case EXPR_LOAD:
        return element(w, expr);
    case EXPR_APPLY:
        return application(w, expr);
    case EXPR_VARIABLE:
        break;
    }
    return (Piece){table_get(&w->variables, &expr, sizeof expr), BINDS_TIGHTLY,
                   table_get(&w->counters, &expr, sizeof expr) != NULL};
}
