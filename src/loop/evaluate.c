#include "loop/evaluate.h"

#include <assert.h>

const Buffer *buffer_over(Context *cx, const Tensor *tensor)
{
    Buffer *buffer = buffer_new(cx, "value", tensor->type);
    buffer->layout = tensor->layout;
    buffer->data = (void *)tensor->data;
    buffer->stored = tensor_stored_dtype(tensor);
    return buffer;
}

static Value evaluate(const Expr *expr);

static void *element_address(const Expr *load)
{
    const Buffer *buffer = load->load.buffer;
    int64_t offset = buffer->layout.offset;
    for (int axis = 0; axis < buffer->type.rank; axis++) {
        int64_t at = evaluate(load->load.index->at[axis]).integer;
        assert(at >= 0 && at < buffer->type.dims[axis]);
        offset += at * buffer->layout.strides[axis];
    }
    return (char *)buffer->data + offset * (int64_t)dtype_size(buffer->stored);
}

static Value evaluate(const Expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        return value_load(expr->load.buffer->stored, element_address(expr));
    if (expr->kind != EXPR_APPLY)
        return expr->value;
    Expr *const *operands = expr->apply.operands;
    if (scalar_is_cast(expr->apply.op))
        return scalar_convert(expr->apply.op, evaluate(operands[0]), operands[0]->dtype,
                              expr->dtype);
    Value values[MAX_SCALAR_ARITY];
    int arity = scalar_arity(expr->apply.op);
    for (int i = 0; i < arity; i++)
        values[i] = evaluate(operands[i]);
    return scalar_apply(expr->apply.op, operands[arity - 1]->dtype, values);
}

static void run_block(const Block *block, const char **failure);

static void evaluate_loop(const Stmt *stmt, const char **failure)
{
    int64_t last = evaluate(stmt->loop.last).integer;
    for (int64_t i = evaluate(stmt->loop.first).integer; i < last; i++) {
        stmt->loop.counter->value.integer = i;
        run_block(&stmt->body, failure);
    }
}

static void assign(Expr *place, Value value)
{
    if (place->kind == EXPR_LOAD)
        value_store(place->dtype, element_address(place), value);
    else
        place->value = value;
}

static void run_block(const Block *block, const char **failure)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        switch (stmt->kind) {
        case STMT_FOR:
            evaluate_loop(stmt, failure);
            break;
        case STMT_IF:
            if (evaluate(stmt->condition).integer)
                run_block(&stmt->body, failure);
            break;
        case STMT_DECLARE:
        case STMT_ASSIGN:
            assign(stmt->set.place, evaluate(stmt->set.value));
            break;
        case STMT_ASSERT:
            if (evaluate(stmt->condition).integer)
                break;
            *failure = *failure ? *failure : stmt->text;
            run_block(&stmt->body, failure);
            break;
        case STMT_ALLOCATE:
            break;
        case STMT_CALL:
            assert(false); /* a C function cannot be evaluated */
        }
}

const char *evaluate_block(const Block *block)
{
    const char *failure = NULL;
    run_block(block, &failure);
    return failure;
}
