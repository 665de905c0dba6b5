#include "loop/size.h"

#include <stdlib.h>

#include "base/formula.h"
#include "base/integer.h"
#include "loop/index.h"
#include "loop/range.h"

static Expr *symbol_variable(Context *cx, Symbol *symbol)
{
    if (!symbol->variable) {
        symbol->variable =
            expr_variable(formula_owner(cx), symbol->identifier, DTYPE_INT32, symbol->range);
        symbol->variable->symbol = symbol;
    }
    return symbol->variable;
}

/* Integer division truncates, so a dividend that may be negative is first moved down. */
static Expr *quotient_expr(Context *cx, Expr *dividend, Expr *divisor)
{
    if (dividend->range.low < 0) {
        Expr *slack = expr_select(cx, expr_with(cx, SCALAR_LESS, dividend, 0),
                                  expr_with(cx, SCALAR_SUBTRACT, divisor, 1), index_literal(cx, 0));
        dividend = expr_binary(cx, SCALAR_SUBTRACT, dividend, slack);
    }
    return expr_binary(cx, SCALAR_DIVIDE, dividend, divisor);
}

static Expr *factor_expr(Context *cx, const Factor *factor)
{
    if (factor->symbol)
        return symbol_variable(cx, factor->symbol);
    Expr *left = size_expr(cx, factor->left), *right = size_expr(cx, factor->right);
    if (factor->kind == FACTOR_QUOTIENT)
        return quotient_expr(cx, left, right);
    if (factor->kind == FACTOR_EQUAL)
        return expr_cast(cx, expr_binary(cx, SCALAR_EQUAL, left, right), DTYPE_INT32);
    return expr_binary(cx, factor->kind == FACTOR_MINIMUM ? SCALAR_MINIMUM : SCALAR_MAXIMUM, left,
                       right);
}

/* Without its sign. */
static Expr *monomial_expr(Context *cx, const Monomial *term)
{
    Expr *product = index_literal(cx, 1);
    for (int i = 0; term->factors[i]; i++)
        product = expr_binary(cx, SCALAR_MULTIPLY,
                              factor_expr(cx, factor_numbered(cx, term->factors[i])), product);
    return expr_with(cx, SCALAR_MULTIPLY, product, llabs(term->coefficient));
}

static Expr *polynomial_expr(Context *cx, const Polynomial *polynomial)
{
    Expr *sum = index_literal(cx, 0);
    for (int negative = 0; negative <= 1; negative++)
        for (int i = 0; i < polynomial->count; i++)
            if ((polynomial->terms[i].coefficient < 0) == negative)
                sum = expr_binary(cx, negative ? SCALAR_SUBTRACT : SCALAR_ADD, sum,
                                  monomial_expr(cx, &polynomial->terms[i]));
    return sum;
}

/* A term may wrap on the way to a total that fits, and the total is then still right. */
Expr *size_expr(Context *cx, Size size)
{
    if (!size_varies(size))
        return index_literal(cx, size);
    Range range = size_range(cx, size);
    if (!range_within(range, dtype_range(DTYPE_INT32)))
        fail_at(cx, NULL, "the size %s can be too large; the limit is %d\n  help: lower its bounds",
                size_text(cx, size), MAX_ELEMENTS);
    Polynomial polynomial = polynomial_of(cx, size);
    Expr *expr = polynomial_expr(cx, &polynomial);
    if (expr->kind == EXPR_APPLY)
        expr->range =
            (Range){larger(expr->range.low, range.low), smaller(expr->range.high, range.high)};
    return expr;
}

Expr *size_times(Context *cx, Expr *a, Size scale)
{
    Polynomial polynomial = polynomial_of(cx, scale);
    int64_t content = size_varies(scale) ? polynomial_content(&polynomial, 0) : scale;
    if (size_varies(scale))
        a = expr_binary(cx, SCALAR_MULTIPLY, a,
                        size_expr(cx, size_divide_down(cx, scale, content)));
    return expr_with(cx, SCALAR_MULTIPLY, a, content);
}

typedef struct {
    Context *cx;
    Symbols *symbols;
} Search;

static void note_symbols(const Expr *expr, void *data)
{
    Search *search = data;
    if (expr->kind == EXPR_VARIABLE && expr->symbol)
        size_add_symbols(search->cx, expr->symbol->size, search->symbols);
    else if (expr->kind == EXPR_LOAD && buffer_varies(expr->load.buffer))
        expr_visit(index_in_buffer(search->cx, *expr->load.index, expr->load.buffer), note_symbols,
                   search);
}

void block_add_symbols(Context *cx, const Block *block, Symbols *symbols)
{
    block_visit(block, note_symbols, &(Search){cx, symbols});
}
