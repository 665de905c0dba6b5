#include "base/integer.h"
#include "loop/stmt.h"

/* Shorter loops are quicker unrolled than vectorised, and sums much more so. */
enum { LEAST_VECTOR_TRIPS = 8, LEAST_VECTOR_SUM = 32, MOST_UNROLLED_COPIES = 4 };

/* How many copies of its innermost statements the block would have without loops, up to a point. */
static int64_t unrolled_copies(const Block *block)
{
    int64_t most = 1;
    for (const Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        int64_t copies = unrolled_copies(&stmt->body);
        if (stmt->kind == STMT_FOR)
            copies *= stmt->loop.last->range.high;
        most = larger(most, smaller(copies, MOST_UNROLLED_COPIES + 1));
    }
    return most;
}

static void unroll_all(Block *block)
{
    for (Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        if (stmt->kind == STMT_FOR)
            stmt->loop.mode = LOOP_UNROLLED;
        unroll_all(&stmt->body);
    }
}

static bool is_worth_vectorizing(const Stmt *stmt)
{
    return stmt->kind == STMT_FOR && stmt->loop.independent &&
           stmt->loop.last->range.high >=
               (stmt->loop.total ? LEAST_VECTOR_SUM : LEAST_VECTOR_TRIPS) &&
           unrolled_copies(&stmt->body) <= MOST_UNROLLED_COPIES &&
           !block_has_kind(&stmt->body, STMT_ASSERT);
}

void block_vectorize(Block *block)
{
    for (Stmt *stmt = block->first; stmt; stmt = stmt->next) {
        if (is_worth_vectorizing(stmt)) {
            stmt->loop.mode = LOOP_VECTOR;
            unroll_all(&stmt->body);
        } else {
            block_vectorize(&stmt->body);
        }
    }
}
