#include <math.h>

#include "loop/index.h"
#include "target/c/loops.h"

/* Coarser than C's own, so that nothing is printed that a reader or -Wparentheses would query. */
typedef enum {
    BINDS_LOOSELY,
    BINDS_AS_TEST,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_TIGHTLY
} Binding;

typedef struct {
    const char *text;
    Binding binding;
} Piece;

static Piece piece_of(Printer *p, const Expr *expr);

static const char *operand(Printer *p, const Expr *expr, Binding least)
{
    Piece piece = piece_of(p, expr);
    return piece.binding >= least ? piece.text : format(p->cx, "(%s)", piece.text);
}

const char *c_expression(Printer *p, const Expr *expr)
{
    return piece_of(p, expr).text;
}

const char *c_operand(Printer *p, const Expr *expr)
{
    return operand(p, expr, BINDS_AS_SUM);
}

static Piece call(Printer *p, const char *function, const Expr *expr)
{
    Text text = text_new(p->cx);
    text_print(&text, "%s(", function);
    for (int i = 0; i < scalar_arity(expr->apply.op); i++)
        text_print(&text, "%s%s", i ? ", " : "", c_expression(p, expr->apply.operands[i]));
    text_add(&text, ")");
    return (Piece){text_string(&text), BINDS_TIGHTLY};
}

static Piece helper_call(Printer *p, const char *function, DType dtype, const Expr *expr)
{
    return call(p, prelude_need_scalar(p->prelude, function, dtype), expr);
}

static Piece prefixed(Printer *p, const char *prefix, const Expr *expr)
{
    const char *text = operand(p, expr->apply.operands[0], BINDS_TIGHTLY);
    return (Piece){format(p->cx, text[0] == '-' ? "%s(%s)" : "%s%s", prefix, text), BINDS_TIGHTLY};
}

static Piece cast(Printer *p, const Expr *expr)
{
    const Expr *source = expr->apply.operands[0];
    DType from = source->dtype, to = expr->dtype;
    if (dtype_is_storage(from) || dtype_is_storage(to))
        return piece_of(p, c_storage_cast(p, expr));
    if (to == DTYPE_BOOL)
        return (Piece){format(p->cx, "%s != 0", operand(p, source, BINDS_AS_SUM)), BINDS_AS_TEST};
    if (dtype_is_float(from) && !dtype_is_float(to))
        return helper_call(p, from == DTYPE_FLOAT32 ? "T_from_float" : "T_from_double", to, expr);
    return prefixed(p, format(p->cx, "(%s)", c_type(to)), expr);
}

static const struct {
    const char *symbol;
    Binding binding;
} infixes[SCALAR_COUNT] = {
    [SCALAR_ADD] = {"+", BINDS_AS_SUM},           [SCALAR_SUBTRACT] = {"-", BINDS_AS_SUM},
    [SCALAR_MULTIPLY] = {"*", BINDS_AS_PRODUCT},  [SCALAR_DIVIDE] = {"/", BINDS_AS_PRODUCT},
    [SCALAR_REMAINDER] = {"%", BINDS_AS_PRODUCT}, [SCALAR_EQUAL] = {"==", BINDS_AS_TEST},
    [SCALAR_NOT_EQUAL] = {"!=", BINDS_AS_TEST},   [SCALAR_LESS] = {"<", BINDS_AS_TEST},
    [SCALAR_LESS_EQUAL] = {"<=", BINDS_AS_TEST},  [SCALAR_AND] = {"&", BINDS_LOOSELY},
    [SCALAR_OR] = {"|", BINDS_LOOSELY},           [SCALAR_XOR] = {"^", BINDS_LOOSELY},
};

static Piece infix(Printer *p, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    const char *symbol = infixes[op].symbol;
    Binding binding = infixes[op].binding, right = binding + 1;
    Binding left = binding >= BINDS_AS_SUM ? binding : right;
    if (expr->dtype == DTYPE_BOOL && (op == SCALAR_AND || op == SCALAR_OR)) {
        symbol = op == SCALAR_AND ? "&&" : "||";
        left = expr_is(expr->apply.operands[0], op) ? binding : left;
    } else if (binding == BINDS_LOOSELY) {
        left = right = BINDS_TIGHTLY;
    }
    const char *a = operand(p, expr->apply.operands[0], left);
    const char *b = operand(p, expr->apply.operands[1], right);
    return (Piece){format(p->cx, "%s %s %s", a, symbol, b), binding};
}

static Piece math_call(Printer *p, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    bool single = expr->dtype == DTYPE_FLOAT32;
    bool vectorizes =
        (op >= SCALAR_EXP && op <= SCALAR_ERF) || op == SCALAR_TANH || op == SCALAR_ROUND_AWAY;
    if (single && vectorizes && p->prelude->isa->header) {
        prelude_need_file(p->prelude, "kernels/math.h");
        return call(p, format(p->cx, "inline_%s", scalar_name(op)), expr);
    }
    const char *name = op == SCALAR_ABSOLUTE    ? "fabs"
                       : op == SCALAR_POWER     ? "pow"
                       : op == SCALAR_REMAINDER ? "fmod"
                                                : scalar_name(op);
    return call(p, format(p->cx, "%s%s", name, single ? "f" : ""), expr);
}

static Piece real_operation(Printer *p, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    const Expr *b = expr->apply.operands[scalar_arity(op) - 1];
    if (op == SCALAR_NEGATE)
        return prefixed(p, "-", expr);
    if (op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM) {
        bool is_number = b->kind == EXPR_LITERAL && !isnan(b->value.real);
        const char *name = format(p->cx, "%s%s_T", is_number ? "" : "nan_", scalar_name(op));
        return helper_call(p, name, expr->dtype, expr);
    }
    return infixes[op].symbol && op != SCALAR_REMAINDER ? infix(p, expr) : math_call(p, expr);
}

static Piece integer_operation(Printer *p, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    DType dtype = expr->apply.operands[0]->dtype;
    if (op == SCALAR_NOT && dtype == DTYPE_BOOL)
        return (Piece){prefixed(p, "!", expr).text, BINDS_AS_TEST};
    if (op >= SCALAR_MULTIPLY_HIGH)
        return helper_call(p, scalar_name(op), dtype, expr);
    /* A uint64 has no known range, so C might warn of a comparison that cannot fail. */
    bool is_plain = infixes[op].binding <= BINDS_AS_TEST
                        ? dtype != DTYPE_UINT64 || (op != SCALAR_LESS && op != SCALAR_LESS_EQUAL)
                        : !expr->may_wrap;
    /* Compilers also warn where a mask settles a comparison, as in (x & 4) == 3. */
    bool masks = (op == SCALAR_AND || op == SCALAR_OR) && dtype != DTYPE_BOOL;
    if (infixes[op].symbol && is_plain && !masks)
        return infix(p, expr);
    return helper_call(p, format(p->cx, "%s_T", scalar_name(op)), dtype, expr);
}

/* C's `?:`, `&&` and `||` make a load in a later operand conditional, and gcc 11 and 12 vectorise a
 * group of such loads with the mask of only one. This gives a helper that skips nothing, or NULL.
 */
static const char *eager_helper(const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    Expr *const *operands = expr->apply.operands;
    if (op == SCALAR_SELECT)
        return expr_has_load(operands[1]) || expr_has_load(operands[2]) ? "select_T" : NULL;
    if ((op != SCALAR_AND && op != SCALAR_OR) || expr->dtype != DTYPE_BOOL ||
        !expr_has_load(operands[1]))
        return NULL;
    return op == SCALAR_AND ? "both_T" : "either_T";
}

static Piece application(Printer *p, const Expr *expr)
{
    Expr *const *operands = expr->apply.operands;
    const char *eager = eager_helper(expr);
    if (eager)
        return helper_call(p, eager, expr->dtype, expr);
    if (expr->apply.op == SCALAR_CAST)
        return cast(p, expr);
    if (expr->apply.op == SCALAR_BIT_CAST)
        return (Piece){c_bit_cast(p, expr), BINDS_TIGHTLY};
    if (expr->apply.op != SCALAR_SELECT)
        return dtype_is_float(operands[0]->dtype) ? real_operation(p, expr)
                                                  : integer_operation(p, expr);
    const char *parts[MAX_SCALAR_ARITY];
    for (int i = 0; i < COUNT(parts); i++)
        parts[i] = operand(p, operands[i], BINDS_AS_TEST);
    return (Piece){format(p->cx, "%s ? %s : %s", parts[0], parts[1], parts[2]), BINDS_LOOSELY};
}

static Piece piece_of(Printer *p, const Expr *expr)
{
    if (dtype_is_float(expr->dtype))
        prelude_need_file(p->prelude, "exact_math.h");
    switch (expr->kind) {
    case EXPR_LITERAL:
        return (Piece){c_literal(p->cx, expr->dtype, expr->value), BINDS_TIGHTLY};
    case EXPR_VARIABLE:
        return (Piece){expr->name, BINDS_TIGHTLY};
    case EXPR_APPLY:
        return application(p, expr);
    case EXPR_LOAD:
        break;
    }
    const Buffer *buffer = expr->load.buffer;
    const char *offset = c_expression(p, index_in_buffer(p->cx, *expr->load.index, buffer));
    return (Piece){format(p->cx, "%s[%s]", buffer->name, offset), BINDS_TIGHTLY};
}
