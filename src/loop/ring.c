/* A buffer becomes a ring only after the loops that use it are written. */
#include "loop/index.h"
#include "loop/stmt.h"

static void wrap_index(const Expr *expr, void *cx)
{
    if (expr->kind != EXPR_LOAD || !expr->load.buffer->ring_size)
        return;
    const Buffer *ring = expr->load.buffer;
    Expr **at = &((Index *)expr->load.index)->at[ring->ring_axis];
    *at = index_remainder(cx, *at, ring->ring_size);
}

void block_wrap_rings(Context *cx, Block *block)
{
    block_visit(block, wrap_index, cx);
    block_prune(cx, block);
}
