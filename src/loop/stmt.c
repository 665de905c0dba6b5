#include "loop/stmt.h"

#include "base/table.h"

typedef void Visit(const Expr *expr, void *data);

Stmt *block_append(Context *cx, Block *block, Stmt stmt)
{
    Stmt *added = duplicate(cx, &stmt, sizeof stmt);
    added->next = NULL;
    *(block->last ? &block->last->next : &block->first) = added;
    block->last = added;
    return added;
}

static void expr_visit(const Expr *expr, Visit *visit, void *data)
{
    visit(expr, data);
    if (expr->kind == EXPR_LOAD)
        for (int axis = 0; axis < expr->load.index->rank; axis++)
            expr_visit(expr->load.index->at[axis], visit, data);
    if (expr->kind == EXPR_APPLY)
        for (int i = 0; i < scalar_arity(expr->apply.op); i++)
            expr_visit(expr->apply.operands[i], visit, data);
}

/* Visits what the statement itself mentions, and not its body. */
static void stmt_visit(const Stmt *stmt, Visit *visit, void *data)
{
    switch (stmt->kind) {
    case STMT_FOR:
        expr_visit(stmt->loop.first, visit, data);
        expr_visit(stmt->loop.last, visit, data);
        break;
    case STMT_IF:
        expr_visit(stmt->condition, visit, data);
        break;
    case STMT_DECLARE:
    case STMT_ASSIGN:
        expr_visit(stmt->set.value, visit, data);
        if (stmt->set.place->kind == EXPR_LOAD)
            expr_visit(stmt->set.place, visit, data);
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

typedef struct {
    Context *cx;
    Table read;
    bool grew;
} Needs;

static void note_read(const Expr *expr, void *data)
{
    Needs *needs = data;
    if (expr->kind != EXPR_VARIABLE || table_get_named(&needs->read, expr->name))
        return;
    table_put_named(needs->cx, &needs->read, expr->name, needs);
    needs->grew = true;
}

static bool is_needed(const Needs *needs, const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_ASSIGN)
        return stmt->set.place->kind == EXPR_LOAD ||
               table_get_named(&needs->read, stmt->set.place->name);
    for (const Stmt *child = stmt->body.first; child; child = child->next)
        if (is_needed(needs, child))
            return true;
    return false;
}

static void find_needs(Needs *needs, const Block *block)
{
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next)
        if (is_needed(needs, stmt)) {
            stmt_visit(stmt, note_read, needs);
            find_needs(needs, &stmt->body);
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
