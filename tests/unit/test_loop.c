/* Index algebra and ranges, against C's own arithmetic on seeded random expressions. */
#include "unit.h"

#include "loop/index.h"
#include "loop/range.h"

enum { SIDE = 12, POINTS = SIDE * SIDE, TRIALS = 3000 };

/* An expression in two variables, and what it must equal at each point. */
typedef struct {
    Expr *expr;
    int64_t values[POINTS];
} Known;

static int64_t pick(uint32_t *seed, int64_t count)
{
    *seed = *seed * 1664525U + 1013904223U;
    return (*seed >> 16) % count;
}

static int64_t evaluate(const Expr *expr)
{
    if (expr->kind != EXPR_APPLY)
        return expr->value.integer;
    Value operands[MAX_SCALAR_ARITY] = {{0}};
    for (int i = 0; i < scalar_arity(expr->apply.op); i++)
        operands[i].integer = evaluate(expr->apply.operands[i]);
    return scalar_apply(expr->apply.op, DTYPE_INT32, operands).integer;
}

static Known random_index(Context *cx, const Known *variables, uint32_t *seed, int depth)
{
    if (!depth)
        return variables[pick(seed, 2)];
    Known a = random_index(cx, variables, seed, depth - 1);
    int64_t n = 1 + pick(seed, 8), choice = pick(seed, 4);
    if (choice < 2) {
        a.expr = choice ? index_divide(cx, a.expr, n) : index_remainder(cx, a.expr, n);
        for (int at = 0; at < POINTS; at++)
            a.values[at] = choice ? a.values[at] / n : a.values[at] % n;
        return a;
    }
    Known b = random_index(cx, variables, seed, (int)pick(seed, depth));
    int64_t offset = pick(seed, 5);
    a.expr = index_affine(cx, index_scale_add(cx, a.expr, n, b.expr), 1, offset);
    for (int at = 0; at < POINTS; at++)
        a.values[at] = a.values[at] * n + b.values[at] + offset;
    return a;
}

static void simplified_indices_keep_their_value_and_range(void **state)
{
    Known variables[2];
    for (int i = 0; i < 2; i++) {
        variables[i].expr = expr_variable(*state, i ? "y" : "x", DTYPE_INT32, (Range){0, SIDE - 1});
        for (int at = 0; at < POINTS; at++)
            variables[i].values[at] = i ? at / SIDE : at % SIDE;
    }
    uint32_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        Known index = random_index(*state, variables, &seed, 1 + trial % 5);
        for (int at = 0; at < POINTS; at++) {
            for (int i = 0; i < 2; i++)
                variables[i].expr->value.integer = variables[i].values[at];
            assert_int_equal(evaluate(index.expr), index.values[at]);
            assert_true(
                range_within((Range){index.values[at], index.values[at]}, index.expr->range));
        }
    }
}

static void a_reshape_and_its_inverse_cancel(void **state)
{
    Type type = TYPE(DTYPE_INT8, 3, 5, 7);
    Expr *position = expr_variable(*state, "i", DTYPE_INT32, (Range){0, type_count(type) - 1});
    Index index = {.rank = 3};
    index_unflatten(*state, &index, type, 0, 3, position);
    assert_true(expr_equal(index_flatten(*state, index, layout_dense(NULL, type)), position));
}

static int64_t apply(ScalarOp op, int64_t a, int64_t b)
{
    const Value operands[MAX_SCALAR_ARITY] = {{.integer = a}, {.integer = b}};
    return scalar_apply(op, DTYPE_INT32, operands).integer;
}

static void ranges_hold_every_result(void **state)
{
    (void)state;
    uint32_t seed = 2;
    for (int trial = 0; trial < 100 * TRIALS; trial++) {
        ScalarOp op = (ScalarOp)(SCALAR_ADD + pick(&seed, SCALAR_FLOOR - SCALAR_ADD));
        int64_t values[2];
        Range ranges[2], result;
        for (int i = 0; i < 2; i++) {
            values[i] = pick(&seed, 21) - 10;
            ranges[i].low = values[i] - pick(&seed, 6);
            ranges[i].high = values[i] + pick(&seed, 6);
        }
        if (!scalar_accepts(op, DTYPE_INT32) || !range_apply(op, ranges[0], ranges[1], &result))
            continue;
        int64_t value = apply(op, values[0], values[1]);
        assert_true(range_within((Range){value, value}, result));
    }
}

static void no_operand_traps(void **state)
{
    (void)state;
    assert_int_equal(apply(SCALAR_DIVIDE, 7, 0), 0);
    assert_int_equal(apply(SCALAR_DIVIDE, INT32_MIN, -1), INT32_MIN);
    assert_int_equal(apply(SCALAR_ADD, INT32_MAX, 1), INT32_MIN);
    assert_int_equal(apply(SCALAR_SHIFT_LEFT, 1, 32), 0);
    assert_int_equal(apply(SCALAR_SHIFT_RIGHT, -8, 40), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(simplified_indices_keep_their_value_and_range),
        UNIT(a_reshape_and_its_inverse_cancel),
        UNIT(ranges_hold_every_result),
        UNIT(no_operand_traps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
