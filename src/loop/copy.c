#include "loop/copy.h"

/* A round helps the next only by leaving some variable without an assignment. */
enum { MAX_ROUNDS = 16 };

void copier_replace(Copier *copier, const void *variable_or_buffer, const void *replacement)
{
    table_put(copier->cx, &copier->replacements, &variable_or_buffer, sizeof variable_or_buffer,
              (void *)replacement);
}

static void *replacement_for(const Copier *copier, const void *original)
{
    void *replacement = table_get(&copier->replacements, &original, sizeof original);
    return replacement ? replacement : (void *)original;
}

const Buffer *copier_buffer(const Copier *copier, const Buffer *buffer)
{
    return replacement_for(copier, buffer);
}

static Expr *copy_load(Copier *copier, const Expr *load)
{
    Index at = *load->load.index;
    for (int axis = 0; axis < at.rank; axis++)
        at.at[axis] = copier_expr(copier, at.at[axis]);
    if (copier->access)
        return copier->access(copier, load, at);
    return expr_load(copier->cx, copier_buffer(copier, load->load.buffer), at);
}

/* People write x + 128, not x - -128. */
static bool is_negative_integer(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->dtype == DTYPE_INT32 && expr->value.integer < 0 &&
           expr->value.integer > INT32_MIN;
}

Expr *copier_expr(Copier *copier, Expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        return copy_load(copier, expr);
    if (expr->kind != EXPR_APPLY)
        return replacement_for(copier, expr);
    Expr *operands[MAX_SCALAR_ARITY] = {expr, expr, expr};
    for (int i = 0; i < scalar_arity(expr->apply.op); i++)
        operands[i] = copier_expr(copier, expr->apply.operands[i]);
    bool is_or = expr_is(expr, SCALAR_OR);
    for (int i = 0; i < 2 && expr->dtype == DTYPE_BOOL && (is_or || expr_is(expr, SCALAR_AND)); i++)
        if (expr_is_integer(operands[i], is_or))
            return operands[i];
    bool adds = expr_is(expr, SCALAR_ADD);
    if ((adds || expr_is(expr, SCALAR_SUBTRACT)) && is_negative_integer(operands[1]))
        return expr_with(copier->cx, adds ? SCALAR_SUBTRACT : SCALAR_ADD, operands[0],
                         -operands[1]->value.integer);
    return expr_apply_like(copier->cx, expr, operands);
}

static Expr *copy_variable(Copier *copier, const Expr *variable, Range range)
{
    const char *name = copier->rename ? copier->rename(copier, variable->name) : variable->name;
    Expr *copy = expr_variable(copier->cx, name, variable->dtype, range);
    copier_replace(copier, variable, copy);
    return copy;
}

static bool is_assigned(const Copier *copier, const Expr *variable)
{
    return table_get(&copier->assigned, &variable, sizeof variable);
}

static void copy_into(Copier *copier, Block *to, const Block *from);

static void copy_loop(Copier *copier, Block *to, Stmt stmt, const Block *body)
{
    stmt.loop.first = copier_expr(copier, stmt.loop.first);
    stmt.loop.last = copier_expr(copier, stmt.loop.last);
    Range range = {stmt.loop.first->range.low, stmt.loop.last->range.high - 1};
    if (range.low > range.high)
        return;
    stmt.loop.counter = copy_variable(copier, stmt.loop.counter, range);
    stmt.loop.total = stmt.loop.total ? copier_expr(copier, stmt.loop.total) : NULL;
    facts_enter_loop(&copier->facts, &stmt);
    copy_into(copier, &stmt.body, body);
    if (stmt.loop.total && !block_changes(&stmt.body, stmt.loop.total))
        stmt.loop.total = NULL;
    block_append(copier->cx, to, stmt);
}

static void copy_if(Copier *copier, Block *to, Stmt stmt, const Block *body)
{
    stmt.condition = copier_expr(copier, stmt.condition);
    if (stmt.condition->kind == EXPR_LITERAL) {
        if (stmt.condition->value.integer)
            copy_into(copier, to, body);
        return;
    }
    facts_enter_if(&copier->facts, stmt.condition);
    copy_into(copier, &stmt.body, body);
    block_append(copier->cx, to, stmt);
}

static void copy_declaration(Copier *copier, Block *to, Stmt stmt)
{
    Expr *value = copier_expr(copier, stmt.set.value);
    bool changes = is_assigned(copier, stmt.set.place);
    bool names_result = to->last && to->last->kind == STMT_CALL && to->last->call.result == value &&
                        !copier->rename;
    if (!changes && names_result)
        value->name = stmt.set.place->name;
    if (!changes && (value->kind == EXPR_LITERAL || names_result)) {
        copier_replace(copier, stmt.set.place, value);
        return;
    }
    Expr *variable =
        copy_variable(copier, stmt.set.place, changes ? dtype_range(value->dtype) : value->range);
    if (!changes)
        facts_define(&copier->facts, variable, value);
    block_append(copier->cx, to, (Stmt){.kind = STMT_DECLARE, .set = {variable, value}});
}

static void copy_call(Copier *copier, Stmt *stmt)
{
    Expr **arguments = NEW_ARRAY(copier->cx, Expr *, stmt->call.count);
    for (int i = 0; i < stmt->call.count; i++)
        arguments[i] = copier_expr(copier, stmt->call.arguments[i]);
    stmt->call.arguments = arguments;
    stmt->call.result =
        copy_variable(copier, stmt->call.result, dtype_range(stmt->call.result->dtype));
}

static void copy_stmt(Copier *copier, Block *to, const Stmt *original)
{
    Stmt stmt = *original;
    stmt.body = (Block){0};
    copier->block = to;
    switch (stmt.kind) {
    case STMT_FOR:
        copy_loop(copier, to, stmt, &original->body);
        return;
    case STMT_IF:
        copy_if(copier, to, stmt, &original->body);
        return;
    case STMT_DECLARE:
        copy_declaration(copier, to, stmt);
        return;
    case STMT_ASSIGN:
        stmt.set.value = copier_expr(copier, stmt.set.value);
        stmt.set.place = copier_expr(copier, stmt.set.place);
        if (stmt.set.value == stmt.set.place)
            return;
        break;
    case STMT_ALLOCATE:
        stmt.buffer = copier_buffer(copier, stmt.buffer);
        break;
    case STMT_ASSERT:
        stmt.condition = copier_expr(copier, stmt.condition);
        if (expr_is_integer(stmt.condition, 1))
            return;
        break;
    case STMT_CALL:
        copy_call(copier, &stmt);
        break;
    }
    block_append(copier->cx, to, stmt);
}

static void copy_into(Copier *copier, Block *to, const Block *from)
{
    FactsMark mark = copier->facts.mark;
    for (const Stmt *stmt = from->first; stmt; stmt = stmt->next) {
        copy_stmt(copier, to, stmt);
        copier->facts.mark = mark;
    }
}

static void note_assignment(Stmt *stmt, void *data)
{
    Copier *copier = data;
    if (stmt->kind == STMT_ASSIGN && stmt->set.place->kind == EXPR_VARIABLE)
        table_put(copier->cx, &copier->assigned, &stmt->set.place, sizeof(Expr *), copier);
}

Block block_copy(Copier *copier, const Block *block)
{
    Block copy = {0};
    copier->facts.cx = copier->cx;
    block_walk(block, note_assignment, copier);
    copy_into(copier, &copy, block);
    return copy;
}

static void count_stmt(Stmt *stmt, void *count)
{
    (void)stmt;
    ++*(int64_t *)count;
}

Block block_settled(Context *cx, Block block, void *owner, CopyAccess *access)
{
    int64_t before = 0;
    block_walk(&block, count_stmt, &before);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        block = block_copy(&(Copier){cx, owner, .access = access}, &block);
        block_prune(cx, &block);
        int64_t after = 0;
        block_walk(&block, count_stmt, &after);
        if (after == before)
            break;
        before = after;
    }
    return block;
}
