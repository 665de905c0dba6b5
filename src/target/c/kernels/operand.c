#include "target/c/kernels/operand.h"

enum { MAX_VIEWS = 8 };

Operand operand_stored(Context *cx, const Node *node)
{
    return (Operand){node, layout_dense(cx, node->type)};
}

static Operand through_views(Context *cx, const Node *node, int most)
{
    if (!most || !node->op->view)
        return operand_stored(cx, node);
    Operand operand = through_views(cx, node->in[0], most - 1);
    return node->op->view(cx, node, &operand.layout) ? operand : operand_stored(cx, node);
}

Operand operand_through_views(Context *cx, const Node *node)
{
    return through_views(cx, node, MAX_VIEWS);
}
