#include "loop/symbolic.h"

#include "loop/range.h"
#include "loop/size.h"

/* A proof follows this many loops and conditions, each of which may bound the next. */
enum { MAX_PROOF_DEPTH = 6 };

static bool is_integer(const Expr *expr)
{
    return !dtype_is_float(expr->dtype) && expr->dtype != DTYPE_UINT64;
}

/* The IR's division truncates, and gives 0 for a divisor of 0. */
static bool divides_as_sizes_do(const Expr *division)
{
    return division->apply.operands[0]->range.low >= 0 &&
           division->apply.operands[1]->range.low > 0;
}

static bool apply_to_sizes(Context *cx, const Expr *expr, const Size *of, Size *size)
{
    static Size (*const binary[SCALAR_COUNT])(Context *, Size,
                                              Size) = {[SCALAR_ADD] = size_add,
                                                       [SCALAR_SUBTRACT] = size_subtract,
                                                       [SCALAR_MULTIPLY] = size_multiply,
                                                       [SCALAR_DIVIDE] = size_divide_down,
                                                       [SCALAR_REMAINDER] = size_remainder,
                                                       [SCALAR_MINIMUM] = size_minimum,
                                                       [SCALAR_MAXIMUM] = size_maximum,
                                                       [SCALAR_EQUAL] = size_is_equal,
                                                       [SCALAR_LESS] = size_is_less};
    ScalarOp op = expr->apply.op;
    if ((op == SCALAR_DIVIDE || op == SCALAR_REMAINDER) && !divides_as_sizes_do(expr))
        return false;
    if (binary[op])
        *size = binary[op](cx, of[0], of[1]);
    else if (op == SCALAR_CAST)
        *size = of[0];
    else if (op == SCALAR_NEGATE)
        *size = size_subtract(cx, 0, of[0]);
    else if (op == SCALAR_LESS_EQUAL)
        *size = size_is_less(cx, of[0], size_add(cx, of[1], 1));
    else if (op == SCALAR_NOT_EQUAL)
        *size = size_subtract(cx, 1, size_is_equal(cx, of[0], of[1]));
    else if (op == SCALAR_SELECT)
        *size = size_select(cx, of[0], of[1], of[2]);
    else
        return false;
    Range range = size_range(cx, *size);
    return range_within(range, dtype_range(expr->dtype)) &&
           range_within(range, dtype_range(DTYPE_INT32));
}

bool expr_as_size(Context *cx, const Table *known, const Expr *expr, Size *size)
{
    const Size *listed = known ? table_get(known, &expr, sizeof expr) : NULL;
    if (listed || (expr->kind == EXPR_VARIABLE && expr->symbol)) {
        *size = listed ? *listed : expr->symbol->size;
        return true;
    }
    if (!is_integer(expr))
        return false;
    if (expr->kind == EXPR_LITERAL) {
        *size = size_of_integer(expr->value.integer);
        return true;
    }
    Size operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; expr->kind == EXPR_APPLY && i < scalar_arity(expr->apply.op); i++)
        if (!expr_as_size(cx, known, expr->apply.operands[i], &operands[i]))
            return false;
    return expr->kind == EXPR_APPLY && apply_to_sizes(cx, expr, operands, size);
}

/* Proofs */

typedef enum { LEAST, MOST } End;

static Size end_of(const Facts *facts, const Expr *expr, End end, int depth);

static Size end_of_range(const Expr *expr, End end)
{
    return size_of_integer(end == MOST ? expr->range.high : expr->range.low);
}

static Size end_of_application(const Facts *facts, const Expr *expr, End end, int depth)
{
    Context *cx = facts->cx;
    ScalarOp op = expr->apply.op;
    const Expr *a = expr->apply.operands[0], *b = expr->apply.operands[scalar_arity(op) - 1];
    if (op == SCALAR_ADD || op == SCALAR_MINIMUM || op == SCALAR_MAXIMUM) {
        Size first = end_of(facts, a, end, depth), second = end_of(facts, b, end, depth);
        return op == SCALAR_ADD       ? size_add(cx, first, second)
               : op == SCALAR_MINIMUM ? size_minimum(cx, first, second)
                                      : size_maximum(cx, first, second);
    }
    if (op == SCALAR_SUBTRACT)
        return size_subtract(cx, end_of(facts, a, end, depth),
                             end_of(facts, b, end == MOST ? LEAST : MOST, depth));
    if (op == SCALAR_MULTIPLY && end == MOST && a->range.low >= 0 && b->range.low >= 0)
        return size_multiply(cx, end_of(facts, a, MOST, depth), end_of(facts, b, MOST, depth));
    if (op == SCALAR_DIVIDE && divides_as_sizes_do(expr) && b->kind == EXPR_LITERAL)
        return size_divide_down(cx, end_of(facts, a, end, depth), size_of_integer(b->range.low));
    if (op == SCALAR_REMAINDER && divides_as_sizes_do(expr) && end == MOST)
        return size_subtract(cx, end_of(facts, b, MOST, depth), 1);
    return end_of_range(expr, end);
}

/* What an order says about one end of `expr`, if it says anything. */
static bool end_by_order(const Facts *facts, const Order *order, const Expr *expr, End end,
                         int depth, Size *size)
{
    if (depth == MAX_PROOF_DEPTH || !expr_equal(end == MOST ? order->less : order->more, expr))
        return false;
    Size other = end_of(facts, end == MOST ? order->more : order->less, end, depth + 1);
    *size = size_add(facts->cx, other, end == MOST ? -order->gap : order->gap);
    return true;
}

/* A formula that `expr` never goes beyond. */
static Size end_of(const Facts *facts, const Expr *expr, End end, int depth)
{
    Size size;
    if (expr_as_size(facts->cx, NULL, expr, &size))
        return size;
    for (int i = 0; i < facts->mark.orders; i++)
        if (end_by_order(facts, &facts->orders.items[i], expr, end, depth, &size))
            return size;
    if (expr->kind != EXPR_APPLY || expr->may_wrap || !is_integer(expr))
        return end_of_range(expr, end);
    return end_of_application(facts, expr, end, depth);
}

bool facts_show_at_least(const Facts *facts, Expr *expr, int64_t low)
{
    if (facts_range(facts, expr).low >= low)
        return true;
    const Expr *steady = facts->cx->sizes ? facts_expanded(facts, expr) : NULL;
    return steady && size_always_at_most(facts->cx, low, end_of(facts, steady, LEAST, 0));
}

static bool is_below(const Facts *facts, const Expr *expr, Size limit)
{
    Context *cx = facts->cx;
    Size last = size_subtract(cx, limit, 1), size;
    for (int i = 0; i < facts->mark.orders; i++) {
        const Order *order = &facts->orders.items[i];
        if (order->gap && expr_equal(order->less, expr) &&
            expr_equal(order->more, size_expr(cx, limit)))
            return true;
        if (end_by_order(facts, order, expr, MOST, 0, &size) && size_always_at_most(cx, size, last))
            return true;
    }
    Expr *const *operands = expr->apply.operands;
    if (expr_is(expr, SCALAR_MINIMUM))
        return is_below(facts, operands[0], limit) || is_below(facts, operands[1], limit);
    if (expr_is(expr, SCALAR_DIVIDE) && divides_as_sizes_do(expr) &&
        expr_as_size(cx, NULL, operands[1], &size)) {
        Size whole = size_multiply(cx, limit, size);
        if (range_within(size_range(cx, whole), dtype_range(DTYPE_INT32)) &&
            is_below(facts, operands[0], whole))
            return true;
    }
    return size_always_at_most(cx, end_of(facts, expr, MOST, 0), last);
}

bool facts_show_below(const Facts *facts, Expr *expr, Size limit)
{
    if (facts_range(facts, expr).high < size_range(facts->cx, limit).low)
        return true;
    const Expr *steady = size_varies(limit) ? facts_expanded(facts, expr) : NULL;
    return steady && is_below(facts, steady, limit);
}

bool facts_show_positive(const Facts *facts, Size size)
{
    Context *cx = facts->cx;
    Expr *expr = size_expr(cx, size);
    for (int i = 0; i < facts->mark.orders; i++) {
        const Order *order = &facts->orders.items[i];
        if (order->less->range.low > -order->gap && expr_equal(order->more, expr))
            return true;
    }
    return facts_range(facts, expr).low > 0;
}
