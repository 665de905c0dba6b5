#include "loop/facts.h"

#include "base/integer.h"
#include "loop/range.h"

/* A variable with a larger value stands for itself, or values could double in size on each line. */
enum { MAX_EXPANDED_SIZE = 64, MAX_TRACKED_LOOPS = 64 };

static bool is_ranged(const Expr *expr)
{
    return !dtype_is_float(expr->dtype) && expr->dtype != DTYPE_UINT64;
}

Expr *facts_expanded(const Facts *facts, Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return expr->symbol ? expr : table_get(&facts->steady, &expr, sizeof expr);
    if (expr->kind != EXPR_APPLY)
        return expr->kind == EXPR_LITERAL ? expr : NULL;
    Expr *copy = duplicate(facts->cx, expr, sizeof *expr);
    copy->size = 1;
    for (int i = 0; i < scalar_arity(expr->apply.op); i++) {
        copy->apply.operands[i] = facts_expanded(facts, expr->apply.operands[i]);
        if (!copy->apply.operands[i])
            return NULL;
        copy->size += copy->apply.operands[i]->size;
    }
    return copy;
}

void facts_define(Facts *facts, Expr *variable, Expr *value)
{
    value = value ? facts_expanded(facts, value) : NULL;
    if (!value || value->size > MAX_EXPANDED_SIZE)
        value = variable;
    table_put(facts->cx, &facts->steady, &variable, sizeof variable, value);
}

static void add_order(Facts *facts, const Expr *less, const Expr *more, int gap)
{
    if (!less || !more || !facts->cx->sizes)
        return;
    facts->orders.count = facts->mark.orders++;
    list_push(facts->cx, &facts->orders, (Order){less, more, gap});
}

void facts_enter_loop(Facts *facts, const Stmt *loop)
{
    Expr *counter = loop->loop.counter, *first = loop->loop.first, *last = loop->loop.last;
    facts_define(facts, counter, NULL);
    add_order(facts, facts_expanded(facts, first), counter, 0);
    add_order(facts, counter, facts_expanded(facts, last), 1);
    facts->mark.uncertain |= first->range.high >= last->range.low;
    int depth = facts->mark.loops++;
    if (first->kind == EXPR_LITERAL && last->kind == EXPR_LITERAL && depth < MAX_TRACKED_LOOPS)
        table_put(facts->cx, &facts->counters, &counter, sizeof counter,
                  duplicate(facts->cx, &depth, sizeof depth));
}

static Range common(Range a, Range b)
{
    return (Range){larger(a.low, b.low), smaller(a.high, b.high)};
}

static Range narrowed(const Facts *facts, const Expr *expr);

static Range from_operands(const Facts *facts, const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    if (op == SCALAR_SELECT || !is_ranged(expr->apply.operands[0]))
        return expr->range;
    Range a = narrowed(facts, expr->apply.operands[0]), result = a;
    Range b = scalar_arity(op) > 1 ? narrowed(facts, expr->apply.operands[1]) : a;
    if (a.low > a.high || b.low > b.high)
        return (Range){1, 0};
    bool known = op == SCALAR_CAST || range_apply(op, a, b, &result);
    return known && range_within(result, dtype_range(expr->dtype)) ? result : expr->range;
}

static Range narrowed(const Facts *facts, const Expr *expr)
{
    Range range = expr->range;
    if (expr->kind == EXPR_APPLY)
        range = common(range, from_operands(facts, expr));
    for (int i = 0; i < facts->mark.count; i++)
        if (expr_equal(facts->known.items[i].expr, expr))
            range = common(range, facts->known.items[i].range);
    return range;
}

Range facts_range(const Facts *facts, Expr *expr)
{
    for (int i = 0; i < facts->mark.count; i++) {
        Range range = narrowed(facts, facts->known.items[i].expr);
        if (range.low > range.high)
            return range;
    }
    const Expr *steady = facts->mark.count ? facts_expanded(facts, expr) : NULL;
    return steady ? narrowed(facts, steady) : expr->range;
}

static void add_fact(Facts *facts, const Expr *expr, Range range)
{
    facts->known.count = facts->mark.count++;
    list_push(facts->cx, &facts->known, (Fact){expr, range});
}

static const int *counter_depth(const Facts *facts, const Expr *expr)
{
    return table_get(&facts->counters, &expr, sizeof expr);
}

/* a + gap <= b, for a gap of 0 or 1 */
static void learn_order(Facts *facts, const Expr *a, const Expr *b, int gap)
{
    Range lower = narrowed(facts, a), upper = narrowed(facts, b);
    add_fact(facts, a, (Range){INT64_MIN, larger(upper.high, INT64_MIN + gap) - gap});
    add_fact(facts, b, (Range){smaller(lower.low, INT64_MAX - gap) + gap, INT64_MAX});
    add_order(facts, a, b, gap);
    bool limits_counter = (counter_depth(facts, a) && b->kind == EXPR_LITERAL) ||
                          (counter_depth(facts, b) && a->kind == EXPR_LITERAL);
    facts->mark.uncertain |= !limits_counter;
}

static void learn(Facts *facts, Expr *condition, bool holds)
{
    if (expr_is(condition, SCALAR_NOT)) {
        learn(facts, condition->apply.operands[0], !holds);
        return;
    }
    if (expr_is(condition, holds ? SCALAR_AND : SCALAR_OR)) {
        learn(facts, condition->apply.operands[0], holds);
        learn(facts, condition->apply.operands[1], holds);
        return;
    }
    const Expr *test = facts_expanded(facts, condition);
    bool compares = test && test->kind == EXPR_APPLY && scalar_is_comparison(test->apply.op);
    if (!compares || !is_ranged(test->apply.operands[0]) ||
        expr_is(test, holds ? SCALAR_NOT_EQUAL : SCALAR_EQUAL)) {
        facts->mark.uncertain = true;
        return;
    }
    const Expr *a = test->apply.operands[!holds], *b = test->apply.operands[holds];
    learn_order(facts, a, b, expr_is(test, holds ? SCALAR_LESS : SCALAR_LESS_EQUAL));
    if (expr_is(test, SCALAR_EQUAL) || expr_is(test, SCALAR_NOT_EQUAL))
        learn_order(facts, b, a, 0);
}

void facts_enter_if(Facts *facts, Expr *condition)
{
    learn(facts, condition, true);
}

/* Interval arithmetic is exact for monotonic operations where no counter appears twice. */
static bool is_exact(const Facts *facts, const Expr *expr, uint64_t *counters)
{
    const int *depth = counter_depth(facts, expr);
    if (depth) {
        bool is_new = !(*counters >> *depth & 1);
        *counters |= UINT64_C(1) << *depth;
        return is_new;
    }
    if (expr->kind != EXPR_APPLY || expr->may_wrap || !is_ranged(expr))
        return expr->kind == EXPR_LITERAL;
    Expr *const *operands = expr->apply.operands;
    switch ((int)expr->apply.op) {
    case SCALAR_CAST:
        return range_within(operands[0]->range, expr->range) &&
               is_exact(facts, operands[0], counters);
    case SCALAR_NEGATE:
        return is_exact(facts, operands[0], counters);
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
    case SCALAR_MULTIPLY:
    case SCALAR_DIVIDE:
    case SCALAR_MINIMUM:
    case SCALAR_MAXIMUM:
        return is_exact(facts, operands[0], counters) && is_exact(facts, operands[1], counters);
    }
    return false;
}

bool facts_reach_both_ends(const Facts *facts, Expr *expr)
{
    const Expr *steady = facts->mark.uncertain ? NULL : facts_expanded(facts, expr);
    return steady && is_exact(facts, steady, &(uint64_t){0});
}
