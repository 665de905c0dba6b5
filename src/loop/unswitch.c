/* gcc -O2 does not vectorise a loop that branches on something constant within it, such as whether
 * a pixel is padding. So each outcome gets a loop of its own. */
#include "loop/stmt.h"

typedef struct {
    const Stmt *loop;
    bool found;
} Search;

static void note_own_variable(const Expr *expr, void *data)
{
    Search *search = data;
    search->found |= expr == search->loop->loop.counter;
    for (const Stmt *stmt = search->loop->body.first; stmt; stmt = stmt->next)
        search->found |= stmt->kind == STMT_DECLARE && stmt->set.place == expr;
}

static const Stmt *invariant_test(const Stmt *loop)
{
    for (const Stmt *stmt = loop->body.first; stmt; stmt = stmt->next) {
        if (stmt->kind != STMT_IF || expr_has_load(stmt->condition))
            continue;
        Search search = {loop, false};
        expr_visit(stmt->condition, note_own_variable, &search);
        if (!search.found)
            return stmt;
    }
    return NULL;
}

static void append_assuming(Context *cx, Block *to, const Block *from, const Stmt *test, bool holds)
{
    for (const Stmt *stmt = from->first; stmt; stmt = stmt->next) {
        if (stmt != test) {
            Stmt *copy = block_append(cx, to, *stmt);
            copy->body = (Block){0};
            append_assuming(cx, &copy->body, &stmt->body, test, holds);
        } else if (holds) {
            append_assuming(cx, to, &stmt->body, test, holds);
        }
    }
}

static Stmt *loop_assuming(Context *cx, Stmt loop, const Stmt *test, bool holds)
{
    Block alone = {0}, guarded = {0};
    block_append(cx, &alone, loop);
    Expr *condition = holds ? test->condition : expr_not(cx, test->condition);
    Stmt *guard = block_append(cx, &guarded, (Stmt){STMT_IF, .condition = condition});
    append_assuming(cx, &guard->body, &alone, test, holds);
    block_prune(cx, &guard->body);
    return guard;
}

void block_unswitch(Context *cx, Block *block)
{
    for (Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        bool may_split =
            stmt->kind == STMT_FOR && stmt->loop.mode == LOOP_VECTOR && !stmt->loop.total;
        const Stmt *test = may_split ? invariant_test(stmt) : NULL;
        if (!test) {
            block_unswitch(cx, &stmt->body);
            continue;
        }
        Stmt *otherwise = loop_assuming(cx, *stmt, test, false);
        otherwise->next = stmt->next;
        block->last = stmt->next ? block->last : otherwise;
        *stmt = *loop_assuming(cx, *stmt, test, true);
        stmt->next = otherwise;
        stmt = otherwise;
    }
}
