#include "loop/stmt.h"

#include "base/list.h"
#include "base/table.h"

Stmt *block_append(Context *cx, Block *block, Stmt stmt)
{
    Stmt *added = duplicate(cx, &stmt, sizeof stmt);
    added->next = NULL;
    *(block->last ? &block->last->next : &block->first) = added;
    block->last = added;
    return added;
}

Stmt *block_prepend(Context *cx, Block *block, Stmt stmt)
{
    stmt.next = block->first;
    block->first = duplicate(cx, &stmt, sizeof stmt);
    block->last = block->last ? block->last : block->first;
    return block->first;
}

void expr_visit(const Expr *expr, Visit *visit, void *data)
{
    visit(expr, data);
    if (expr->kind == EXPR_LOAD)
        for (int axis = 0; axis < expr->load.index->rank; axis++)
            expr_visit(expr->load.index->at[axis], visit, data);
    if (expr->kind == EXPR_APPLY)
        for (int i = 0; i < scalar_arity(expr->apply.op); i++)
            expr_visit(expr->apply.operands[i], visit, data);
}

void stmt_visit(const Stmt *stmt, Visit *visit, void *data)
{
    switch (stmt->kind) {
    case STMT_FOR:
        expr_visit(stmt->loop.first, visit, data);
        expr_visit(stmt->loop.last, visit, data);
        break;
    case STMT_IF:
    case STMT_ASSERT:
        expr_visit(stmt->condition, visit, data);
        break;
    case STMT_DECLARE:
    case STMT_ASSIGN:
        expr_visit(stmt->set.value, visit, data);
        if (stmt->set.place->kind == EXPR_LOAD)
            expr_visit(stmt->set.place, visit, data);
        break;
    case STMT_CALL:
        for (int i = 0; i < stmt->call.count; i++)
            expr_visit(stmt->call.arguments[i], visit, data);
        break;
    case STMT_ALLOCATE:
        break;
    }
}

void block_visit(const Block *block, Visit *visit, void *data)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        stmt_visit(stmt, visit, data);
        block_visit(&stmt->body, visit, data);
    }
}

void block_walk(const Block *block, void (*visit)(Stmt *stmt, void *data), void *data)
{
    for (Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        visit(stmt, data);
        block_walk(&stmt->body, visit, data);
    }
}

/* What a variable or a load reads, as an address to compare. */
static const void *memory_of(const Expr *expr)
{
    return expr->kind == EXPR_LOAD ? (const void *)expr->load.buffer : expr;
}

static void note_load(const Expr *expr, void *found)
{
    *(bool *)found |= expr->kind == EXPR_LOAD;
}

bool expr_has_load(const Expr *expr)
{
    bool found = false;
    expr_visit(expr, note_load, &found);
    return found;
}

bool block_has_load(const Block *block)
{
    bool found = false;
    block_visit(block, note_load, &found);
    return found;
}

bool block_has_kind(const Block *block, StmtKind kind)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        if (stmt->kind == kind || block_has_kind(&stmt->body, kind))
            return true;
    return false;
}

static bool assigns(const Block *block, const void *memory)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        if (stmt->kind == STMT_ASSIGN ? memory_of(stmt->set.place) == memory
                                      : assigns(&stmt->body, memory))
            return true;
    return false;
}

typedef struct {
    const Block *block;
    bool found;
} ChangeSearch;

static void note_change(const Expr *expr, void *data)
{
    ChangeSearch *search = data;
    if (!search->found && (expr->kind == EXPR_LOAD || expr->kind == EXPR_VARIABLE))
        search->found = assigns(search->block, memory_of(expr));
}

bool block_changes(const Block *block, const Expr *expr)
{
    ChangeSearch search = {block, false};
    expr_visit(expr, note_change, &search);
    return search.found;
}

bool stmt_has_else(const Stmt *stmt)
{
    const Stmt *next = stmt->next;
    return stmt->kind == STMT_IF && next && next->kind == STMT_IF &&
           expr_is(next->condition, SCALAR_NOT) &&
           expr_equal(next->condition->apply.operands[0], stmt->condition) &&
           !block_changes(&stmt->body, stmt->condition);
}

typedef struct {
    Context *cx;
    Table read; /* variables and buffers */
    bool grew;
} Needs;

static bool is_read(const Needs *needs, const void *memory)
{
    return table_get(&needs->read, &memory, sizeof memory);
}

static void note_read(const Expr *expr, void *data)
{
    Needs *needs = data;
    const void *memory = memory_of(expr);
    if (expr->kind == EXPR_LITERAL || expr->kind == EXPR_APPLY || is_read(needs, memory))
        return;
    table_put(needs->cx, &needs->read, &memory, sizeof memory, needs);
    needs->grew = true;
}

static bool is_needed(const Needs *needs, const Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_DECLARE:
    case STMT_ASSIGN:
        return stmt->set.place->kind == EXPR_LOAD || is_read(needs, stmt->set.place);
    case STMT_ALLOCATE:
        return is_read(needs, stmt->buffer);
    case STMT_ASSERT:
    case STMT_CALL:
        return true;
    case STMT_FOR:
    case STMT_IF:
        break;
    }
    for (const Stmt *child = stmt->body.first; child; child = child->next)
        if (is_needed(needs, child))
            return true;
    return false;
}

/* Last statement first, so that one pass follows a whole chain of declarations. */
static void find_needs(Needs *needs, const Block *block)
{
    LIST(const Stmt *) stmts = {0};
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        list_push(needs->cx, &stmts, stmt);
    for (int i = stmts.count - 1; i >= 0; i--)
        if (is_needed(needs, stmts.items[i])) {
            find_needs(needs, &stmts.items[i]->body);
            stmt_visit(stmts.items[i], note_read, needs);
        }
}

static void keep_needed(const Needs *needs, Block *block)
{
    block->last = NULL;
    for (Stmt **link = &block->first; *link;) {
        Stmt *stmt = *link;
        if (!is_needed(needs, stmt)) {
            *link = stmt->next;
            continue;
        }
        keep_needed(needs, &stmt->body);
        block->last = stmt;
        link = &stmt->next;
    }
}

void block_prune(Context *cx, Block *block)
{
    Needs needs = {.cx = cx};
    do {
        needs.grew = false;
        find_needs(&needs, block);
    } while (needs.grew);
    keep_needed(&needs, block);
}
