#include "graph/lower.h"

#include <assert.h>

#include "graph/replaceable.h"
#include "loop/evaluate.h"
#include "loop/range.h"

/* Larger expressions get a name: it keeps lines readable, and stops an index that each reshape
 * mentions several times from growing exponentially. */
enum { MAX_VALUE_SIZE = 16, MAX_INDEX_SIZE = 24 };

Lowering *lowering_new(Context *cx, FindBuffer *find_buffer, void *owner)
{
    Lowering *lw = NEW(cx, Lowering);
    *lw = (Lowering){.cx = cx, .find_buffer = find_buffer, .owner = owner};
    return lw;
}

Block lowering_finish(Lowering *lw)
{
    lower_close_to(lw, 0);
    block_prune(lw->cx, &lw->program);
    return lw->program;
}

static Stmt *innermost(const Lowering *lw)
{
    return lw->open.count ? lw->open.items[lw->open.count - 1] : NULL;
}

static Stmt *append(Lowering *lw, Stmt stmt)
{
    Stmt *parent = innermost(lw);
    return block_append(lw->cx, parent ? &parent->body : &lw->program, stmt);
}

static void open_level(Lowering *lw, Stmt stmt)
{
    Stmt *added = append(lw, stmt);
    list_push(lw->cx, &lw->open, added);
    list_push(lw->cx, &lw->computed_marks, lw->computed.count);
}

int lower_level(const Lowering *lw)
{
    return lw->open.count;
}

void lower_close_to(Lowering *lw, int level)
{
    if (level == lw->open.count)
        return;
    lw->computed.count = lw->computed_marks.items[level];
    lw->open.count = lw->computed_marks.count = level;
}

static const char *unique_name(Lowering *lw, const char *name)
{
    int *uses = table_get_named(&lw->names, name);
    if (uses)
        return format(lw->cx, "%s_%d", name, ++*uses + 1);
    table_put_named(lw->cx, &lw->names, name, NEW(lw->cx, int));
    return name;
}

Expr *lower_for_range(Lowering *lw, const char *name, Expr *first, Expr *last)
{
    Range range = {first->range.low, last->range.high - 1};
    if (range.high < range.low)
        range.high = range.low;
    Expr *counter = expr_variable(lw->cx, unique_name(lw, name), DTYPE_INT32, range);
    open_level(lw,
               (Stmt){.kind = STMT_FOR, .loop = {counter, first, last, false, NULL, LOOP_SERIAL}});
    return counter;
}

Expr *lower_for(Lowering *lw, const char *name, Size extent)
{
    Expr *zero = index_literal(lw->cx, 0);
    return extent == 1 ? zero : lower_for_range(lw, name, zero, size_expr(lw->cx, extent));
}

Index lower_for_each(Lowering *lw, Type type)
{
    Index at = {.rank = type.rank};
    for (int axis = 0; axis < type.rank; axis++)
        at.at[axis] = lower_for(lw, format(lw->cx, "i%d", axis), type.dims[axis]);
    return at;
}

Expr *lower_for_rows(Lowering *lw, Size rows)
{
    return (lw->open_rows && rows > 1 ? lw->open_rows : lower_for)(lw, "row", rows);
}

void lower_if(Lowering *lw, Expr *condition)
{
    if (!expr_is_integer(condition, 1))
        open_level(lw, (Stmt){.kind = STMT_IF, .condition = condition});
}

void lower_mark_independent(Lowering *lw)
{
    Stmt *stmt = innermost(lw);
    if (stmt && stmt->kind == STMT_FOR)
        stmt->loop.independent = true;
}

const Buffer *lower_scratch(Lowering *lw, const char *name, Type type)
{
    type = type_at_bounds(type);
    if (lw->new_scratch)
        return lw->new_scratch(lw->owner, name, type);
    Tensor room = tensor_view(type, allocate(lw->cx, 1, (size_t)type_bytes(type)));
    return buffer_over(lw->cx, &room);
}

static Expr *declare(Lowering *lw, const char *name, Expr *value, Range range)
{
    Expr *variable = expr_variable(lw->cx, unique_name(lw, name), value->dtype, range);
    append(lw, (Stmt){.kind = STMT_DECLARE, .set = {variable, value}});
    return variable;
}

Expr *lower_let(Lowering *lw, const char *name, Expr *value)
{
    if (value->kind == EXPR_LITERAL || value->kind == EXPR_VARIABLE)
        return value;
    return declare(lw, name, value, value->range);
}

Expr *lower_variable(Lowering *lw, const char *name, Expr *initial)
{
    return declare(lw, name, initial, dtype_range(initial->dtype));
}

void lower_assign(Lowering *lw, Expr *variable, Expr *value)
{
    assert(variable->dtype == value->dtype);
    append(lw, (Stmt){.kind = STMT_ASSIGN, .set = {variable, value}});
}

void lower_store(Lowering *lw, const Buffer *buffer, Index at, Expr *value)
{
    lower_assign(lw, expr_load(lw->cx, buffer, at), value);
}

void lower_check(Lowering *lw, Expr *condition, const char *cause)
{
    append(lw, (Stmt){STMT_ASSERT, .text = cause, .of_index = true, .condition = condition});
}

/* Bounds an integer sum that starts from 0, so that it can be printed as plain arithmetic. */
static void bound_sum(const Lowering *lw, int level, Expr *sum)
{
    Expr *total = sum->apply.operands[0];
    Range range = sum->apply.operands[1]->range;
    for (int i = level; i < lw->open.count; i++) {
        const Stmt *stmt = lw->open.items[i];
        Range trips = {0, stmt->kind == STMT_FOR ? stmt->loop.last->range.high : 1};
        if (!range_apply(SCALAR_MULTIPLY, range, trips, &range))
            return;
    }
    if (!range_apply(SCALAR_MULTIPLY, range, (Range){0, 1}, &range) ||
        !range_within(range, total->range) || total->dtype == DTYPE_UINT64)
        return;
    total->range = sum->range = range;
    sum->may_wrap = false;
}

void lower_accumulate(Lowering *lw, int level, ScalarOp op, Expr *total, Expr *value)
{
    Expr *next = expr_binary(lw->cx, op, total, value);
    if (next == total)
        return;
    lower_assign(lw, total, next);
    if (!expr_is(next, SCALAR_ADD) || op != SCALAR_ADD)
        return;
    if (!dtype_is_float(total->dtype)) {
        bound_sum(lw, level, next);
    } else if (lw->open.count > level && innermost(lw)->kind == STMT_FOR) {
        innermost(lw)->loop.independent = true;
        innermost(lw)->loop.total = total;
    }
}

static Expr *recall(Lowering *lw, const Node *node, const Index *at)
{
    for (int i = lw->computed.count - 1; i >= 0; i--) {
        const Computed *known = &lw->computed.items[i];
        if (known->node == node && index_equal(&known->at, at))
            return known->value;
    }
    return NULL;
}

static Expr *compute(Lowering *lw, const Node *node, Index at)
{
    for (int axis = 0; axis < at.rank; axis++)
        if (at.at[axis]->size > MAX_INDEX_SIZE)
            at.at[axis] = lower_let(lw, "at", at.at[axis]);
    Expr *value = node->op->element(lw, node, at);
    assert(value->dtype == node->type.dtype);
    return value->size > MAX_VALUE_SIZE ? lower_let(lw, "value", value) : value;
}

Expr *lower_attribute(Lowering *lw, const int64_t *attribute, DType dtype)
{
    Value value = {.integer = *attribute};
    Expr *number = lw->read_number ? lw->read_number(lw->owner, attribute, dtype, value) : NULL;
    return expr_cast(lw->cx, number ? number : expr_literal(lw->cx, dtype, value), DTYPE_INT32);
}

/* NULL unless one value stands for all elements. */
static Expr *only_value(Lowering *lw, const Node *node)
{
    Value uniform = {.integer = 0};
    if (lw->read_number && constant_is_replaceable(lw->cx, node)) {
        Tensor distinct = tensor_distinct(constant_of(node));
        return type_count(distinct.type) == 1
                   ? lw->read_number(lw->owner, node, node->type.dtype, tensor_value(&distinct, 0))
                   : NULL;
    }
    /* Only code that never runs reads an empty tensor. */
    bool is_known = type_count(node->type) == 0 || constant_is_uniform(node, &uniform);
    return is_known ? expr_literal(lw->cx, node->type.dtype, uniform) : NULL;
}

Expr *lower_read(Lowering *lw, const Node *node, Index at)
{
    assert(at.rank == node->type.rank);
    Expr *only = only_value(lw, node);
    if (only)
        return only;
    const Buffer *buffer = lw->find_buffer(lw->owner, node);
    if (buffer) {
        Expr *packed = lw->read_packed ? lw->read_packed(lw, node, buffer, at) : NULL;
        return packed ? packed : expr_load(lw->cx, buffer, at);
    }
    Expr *value = recall(lw, node, &at);
    if (!value) {
        value = compute(lw, node, at);
        list_push(lw->cx, &lw->computed, (Computed){node, at, value});
    }
    return value;
}

Expr *lower_read_broadcast(Lowering *lw, const Node *node, Index at)
{
    return lower_read(lw, node, index_broadcast(lw->cx, at, node->type));
}

void lower_node(Lowering *lw, const Node *node, const Buffer *result)
{
    int level = lower_level(lw);
    if (node->op->fill) {
        node->op->fill(lw, node, result);
    } else {
        Index at = lower_for_each(lw, node->type);
        lower_store(lw, result, at, node->op->element(lw, node, at));
    }
    lower_close_to(lw, level);
}
