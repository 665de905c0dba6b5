#include "loop/expr.h"

#include <assert.h>
#include <math.h>

#include "base/integer.h"
#include "loop/range.h"

/* A uint64's range does not fit a Range, so nothing is derived from it. */
static bool has_range(DType dtype)
{
    return !dtype_is_float(dtype) && dtype != DTYPE_UINT64;
}

static Expr *expr_new(Context *cx, ExprKind kind, DType dtype)
{
    Expr *expr = NEW(cx, Expr);
    *expr = (Expr){.kind = kind, .dtype = dtype, .range = dtype_range(dtype), .size = 1};
    return expr;
}

Buffer *buffer_new(Context *cx, const char *name, Type type)
{
    Buffer *buffer = NEW(cx, Buffer);
    *buffer = (Buffer){name, type, layout_dense(cx, type), .range = dtype_range(type.dtype),
                       .stored = type.dtype};
    return buffer;
}

bool buffer_varies(const Buffer *buffer)
{
    bool varies = type_varies(buffer->type);
    for (int axis = 0; axis < buffer->type.rank; axis++)
        varies |= size_varies(buffer->layout.strides[axis]);
    return varies;
}

Expr *expr_literal(Context *cx, DType dtype, Value value)
{
    Expr *expr = expr_new(cx, EXPR_LITERAL, dtype);
    expr->value = value;
    if (has_range(dtype))
        expr->range = (Range){value.integer, value.integer};
    return expr;
}

Expr *expr_integer(Context *cx, DType dtype, int64_t integer)
{
    return expr_literal(cx, dtype, value_of_integer(dtype, integer));
}

Expr *expr_variable(Context *cx, const char *name, DType dtype, Range range)
{
    Expr *expr = expr_new(cx, EXPR_VARIABLE, dtype);
    expr->name = name;
    if (has_range(dtype))
        expr->range = range;
    return expr;
}

Expr *expr_load(Context *cx, const Buffer *buffer, Index index)
{
    assert(index.rank == buffer->type.rank);
    Expr *expr = expr_new(cx, EXPR_LOAD, buffer->type.dtype);
    expr->load.buffer = buffer;
    expr->load.index = duplicate(cx, &index, sizeof index);
    if (has_range(expr->dtype))
        expr->range = buffer->range;
    for (int axis = 0; axis < index.rank; axis++)
        expr->size += index.at[axis]->size - 1;
    return expr;
}

static Expr *application(Context *cx, ScalarOp op, DType dtype, Expr *const *operands)
{
    Expr *expr = expr_new(cx, EXPR_APPLY, dtype);
    expr->apply.op = op;
    int arity = scalar_arity(op);
    assert(arity <= MAX_SCALAR_ARITY);
    for (int i = 0; i < arity; i++) {
        expr->apply.operands[i] = operands[i];
        expr->size += operands[i]->size;
    }
    return expr;
}

Expr *expr_cast(Context *cx, Expr *operand, DType dtype)
{
    if (operand->dtype == dtype)
        return operand;
    if (operand->kind == EXPR_LITERAL)
        return expr_literal(cx, dtype, value_cast(operand->value, operand->dtype, dtype));
    Expr *cast =
        application(cx, SCALAR_CAST, dtype, (Expr *[MAX_SCALAR_ARITY]){operand, operand, operand});
    if (has_range(operand->dtype) && has_range(dtype) && range_within(operand->range, cast->range))
        cast->range = operand->range;
    return cast;
}

Expr *expr_bit_cast(Context *cx, Expr *operand, DType dtype)
{
    assert(dtype_bits(operand->dtype) == dtype_bits(dtype));
    if (operand->dtype == dtype)
        return operand;
    if (operand->kind == EXPR_LITERAL) {
        Value value = scalar_convert(SCALAR_BIT_CAST, operand->value, operand->dtype, dtype);
        /* A literal does not say which NaN it is. */
        if (!isnan(value_real(value, dtype)))
            return expr_literal(cx, dtype, value);
    }
    return application(cx, SCALAR_BIT_CAST, dtype,
                       (Expr *[MAX_SCALAR_ARITY]){operand, operand, operand});
}

Expr *expr_apply_like(Context *cx, const Expr *like, Expr *const *operands)
{
    if (like->apply.op == SCALAR_CAST)
        return expr_cast(cx, operands[0], like->dtype);
    if (like->apply.op == SCALAR_BIT_CAST)
        return expr_bit_cast(cx, operands[0], like->dtype);
    return expr_apply(cx, like->apply.op, operands);
}

static Expr *beside_identity(Expr *a, Expr *b, int64_t identity)
{
    return expr_is_integer(b, identity) ? a : expr_is_integer(a, identity) ? b : NULL;
}

/* The operand that an integer operation leaves as it is, if there is one. */
static Expr *unchanged_operand(ScalarOp op, Expr *a, Expr *b)
{
    switch ((int)op) {
    case SCALAR_ADD:
    case SCALAR_OR:
        return beside_identity(a, b, 0);
    case SCALAR_SUBTRACT:
    case SCALAR_SHIFT_LEFT:
    case SCALAR_SHIFT_RIGHT:
    case SCALAR_SHIFT_ROUND:
        return expr_is_integer(b, 0) ? a : NULL;
    case SCALAR_MULTIPLY:
        return beside_identity(a, b, 1);
    case SCALAR_AND:
        return a->dtype == DTYPE_BOOL ? beside_identity(a, b, 1) : NULL;
    case SCALAR_DIVIDE:
        return expr_is_integer(b, 1) ? a : NULL;
    case SCALAR_MINIMUM:
        return a->range.high <= b->range.low ? a : b->range.high <= a->range.low ? b : NULL;
    case SCALAR_MAXIMUM:
        return a->range.low >= b->range.high ? a : b->range.low >= a->range.high ? b : NULL;
    }
    return NULL;
}

static Expr *apply_to_integers(Context *cx, Expr *expr)
{
    ScalarOp op = expr->apply.op;
    Expr *a = expr->apply.operands[0], *b = expr->apply.operands[scalar_arity(op) - 1];
    Expr *unchanged = unchanged_operand(op, a, b);
    if (unchanged)
        return unchanged;
    Range range;
    if (!range_apply(op, a->range, b->range, &range) || !range_within(range, expr->range))
        return expr;
    expr->may_wrap = false;
    expr->range = range;
    return range.low == range.high ? expr_integer(cx, expr->dtype, range.low) : expr;
}

Expr *expr_select(Context *cx, Expr *condition, Expr *if_true, Expr *if_false)
{
    assert(condition->dtype == DTYPE_BOOL && if_true->dtype == if_false->dtype);
    if (condition->kind == EXPR_LITERAL)
        return condition->value.integer ? if_true : if_false;
    Expr *expr =
        application(cx, SCALAR_SELECT, if_true->dtype, (Expr *[]){condition, if_true, if_false});
    expr->range = (Range){smaller(if_true->range.low, if_false->range.low),
                          larger(if_true->range.high, if_false->range.high)};
    return expr;
}

Expr *expr_apply(Context *cx, ScalarOp op, Expr *const *operands)
{
    if (op == SCALAR_SELECT)
        return expr_select(cx, operands[0], operands[1], operands[2]);
    Expr *a = operands[0], *b = operands[scalar_arity(op) - 1];
    assert(!scalar_is_cast(op) && a->dtype == b->dtype && scalar_accepts(op, a->dtype));
    DType dtype = scalar_is_comparison(op) ? DTYPE_BOOL : a->dtype;
    if (a->kind == EXPR_LITERAL && b->kind == EXPR_LITERAL)
        return expr_literal(cx, dtype, scalar_apply(op, a->dtype, (Value[]){a->value, b->value}));
    if (scalar_is_comparison(op) && !dtype_is_float(a->dtype) && expr_equal(a, b))
        return expr_integer(cx, dtype, op == SCALAR_EQUAL || op == SCALAR_LESS_EQUAL);
    Expr *expr = application(cx, op, dtype, operands);
    expr->may_wrap = !dtype_is_float(dtype);
    return has_range(a->dtype) ? apply_to_integers(cx, expr) : expr;
}

Expr *expr_binary(Context *cx, ScalarOp op, Expr *a, Expr *b)
{
    return expr_apply(cx, op, (Expr *[MAX_SCALAR_ARITY]){a, b, b});
}

Expr *expr_with(Context *cx, ScalarOp op, Expr *a, int64_t integer)
{
    return expr_binary(cx, op, a, expr_integer(cx, a->dtype, integer));
}

Expr *expr_clamp(Context *cx, Expr *a, int64_t low, int64_t high)
{
    return expr_with(cx, SCALAR_MINIMUM, expr_with(cx, SCALAR_MAXIMUM, a, low), high);
}

Expr *expr_not(Context *cx, Expr *a)
{
    return expr_binary(cx, SCALAR_NOT, a, a);
}

Expr *expr_within(Context *cx, Expr *a, int64_t low, int64_t high)
{
    Expr *reaches = expr_binary(cx, SCALAR_LESS_EQUAL, expr_integer(cx, a->dtype, low), a);
    return expr_binary(cx, SCALAR_AND, reaches, expr_with(cx, SCALAR_LESS_EQUAL, a, high));
}

bool expr_is_integer(const Expr *expr, int64_t integer)
{
    return expr->kind == EXPR_LITERAL && !dtype_is_float(expr->dtype) &&
           expr->value.integer == integer;
}

bool expr_is(const Expr *expr, ScalarOp op)
{
    return expr->kind == EXPR_APPLY && expr->apply.op == op;
}

bool index_equal(const Index *a, const Index *b)
{
    for (int axis = 0; axis < a->rank; axis++)
        if (!expr_equal(a->at[axis], b->at[axis]))
            return false;
    return true;
}

bool expr_equal(const Expr *a, const Expr *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->dtype != b->dtype || a->size != b->size)
        return false;
    switch (a->kind) {
    case EXPR_LITERAL:
        return a->value.integer == b->value.integer;
    case EXPR_VARIABLE:
        return false;
    case EXPR_LOAD:
        return a->load.buffer == b->load.buffer && index_equal(a->load.index, b->load.index);
    case EXPR_APPLY:
        break;
    }
    if (a->apply.op != b->apply.op)
        return false;
    for (int i = 0; i < scalar_arity(a->apply.op); i++)
        if (!expr_equal(a->apply.operands[i], b->apply.operands[i]))
            return false;
    return true;
}
