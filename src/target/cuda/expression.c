/* Expressions in CUDA C++, over runtime/cuda/scalar.h. */
#include "loop/index.h"
#include "target/cuda/emitter.h"

const char *cuda_type(DType dtype)
{
    if (!dtype_is_half(dtype))
        return c_type(dtype);
    return dtype == DTYPE_FLOAT16 ? "__half" : "__nv_bfloat16";
}

const char *cuda_operation(ScalarOp combine)
{
    static const char *const names[SCALAR_COUNT] = {
        [SCALAR_ADD] = "Sum", [SCALAR_MINIMUM] = "Minimum", [SCALAR_MAXIMUM] = "Maximum"};
    return names[combine];
}

/* The operator for an expression whose meaning C++ shares, or NULL. */
static const char *symbol_of(const Expr *expr, bool quick)
{
    static const char *const symbols[SCALAR_COUNT] = {
        [SCALAR_ADD] = "+",         [SCALAR_SUBTRACT] = "-",  [SCALAR_MULTIPLY] = "*",
        [SCALAR_DIVIDE] = "/",      [SCALAR_REMAINDER] = "%", [SCALAR_EQUAL] = "==",
        [SCALAR_NOT_EQUAL] = "!=",  [SCALAR_LESS] = "<",      [SCALAR_AND] = "&",
        [SCALAR_LESS_EQUAL] = "<=", [SCALAR_OR] = "|",        [SCALAR_XOR] = "^",
    };
    if (expr->kind != EXPR_APPLY)
        return NULL;
    ScalarOp op = expr->apply.op;
    if (op >= SCALAR_EQUAL)
        return symbols[op];
    if (!dtype_is_float(expr->dtype))
        return expr->may_wrap ? NULL : symbols[op];
    bool is_quick = quick && op == SCALAR_DIVIDE && expr->dtype == DTYPE_FLOAT32;
    return op == SCALAR_REMAINDER || is_quick ? NULL : symbols[op];
}

/* 2 for a product, 1 for a sum, and 0 for what gets parentheses wherever it is an operand. */
static int binding_of(const Expr *expr)
{
    ScalarOp op = expr->apply.op;
    return op < SCALAR_ADD || op > SCALAR_REMAINDER ? 0 : op < SCALAR_MULTIPLY ? 1 : 2;
}

static const char *enclosed(Context *cx, const Expr *expr, int least_binding, bool quick)
{
    const char *text = cuda_expression(cx, expr, quick);
    bool is_bare = !symbol_of(expr, quick) && !expr_is(expr, SCALAR_SELECT);
    if (is_bare || (binding_of(expr) && binding_of(expr) >= least_binding))
        return text;
    return format(cx, "(%s)", text);
}

static const char *operand(Context *cx, const Expr *expr, int position, bool quick)
{
    return enclosed(cx, expr->apply.operands[position], binding_of(expr) + position, quick);
}

const char *cuda_comparand(Context *cx, const Expr *expr)
{
    return enclosed(cx, expr, 0, false);
}

static const char *function_of(Context *cx, const Expr *expr, bool quick)
{
    ScalarOp op = expr->apply.op;
    bool single = expr->dtype == DTYPE_FLOAT32;
    if (quick && single &&
        (op == SCALAR_DIVIDE || op == SCALAR_SQRT || op == SCALAR_EXP || op == SCALAR_ERF))
        return format(cx, "quick::%s", scalar_name(op));
    if (op >= SCALAR_FLOOR)
        return format(cx, "::%s%s", scalar_name(op), single ? "f" : "");
    if (expr->dtype == DTYPE_BOOL && (op == SCALAR_CAST || op == SCALAR_NOT))
        return op == SCALAR_CAST ? "is_true" : "!";
    const char *name = op == SCALAR_CAST  ? "convert"
                       : op == SCALAR_NOT ? "invert"
                                          : scalar_name(op);
    return format(cx, "%s<%s>", name, cuda_type(expr->dtype));
}

static const char *application(Context *cx, const Expr *expr, bool quick)
{
    if (symbol_of(expr, quick))
        return format(cx, "%s %s %s", operand(cx, expr, 0, quick), symbol_of(expr, quick),
                      operand(cx, expr, 1, quick));
    if (expr_is(expr, SCALAR_SELECT))
        return format(cx, "%s ? %s : %s", operand(cx, expr, 0, quick), operand(cx, expr, 1, quick),
                      operand(cx, expr, 2, quick));
    Text text = text_new(cx);
    text_add(&text, function_of(cx, expr, quick));
    for (int i = 0; i < scalar_arity(expr->apply.op); i++)
        text_print(&text, "%s%s", i ? ", " : "(",
                   cuda_expression(cx, expr->apply.operands[i], quick));
    text_add(&text, ")");
    return text_string(&text);
}

const char *cuda_expression(Context *cx, const Expr *expr, bool quick)
{
    switch (expr->kind) {
    case EXPR_LITERAL:
        if (!dtype_is_half(expr->dtype))
            return c_literal(cx, expr->dtype, expr->value);
        return format(cx, "%s(%s)", cuda_type(expr->dtype),
                      c_literal(cx, DTYPE_FLOAT32, expr->value));
    case EXPR_VARIABLE:
        return expr->name;
    case EXPR_APPLY:
        return application(cx, expr, quick);
    case EXPR_LOAD:
        break;
    }
    const Buffer *buffer = expr->load.buffer;
    return format(cx, "%s[%s]", buffer->name,
                  cuda_expression(cx, index_in_buffer(cx, *expr->load.index, buffer), quick));
}
