/* Training, the quantiser and some targets know only plain weights. */
#include "graph/rewrite.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"

static Node *expanded_once(Graph *g, const Node *reader)
{
    Table *known = (Table *)g->rule_data;
    BlockMatrix matrix = block_matrix_of(reader);
    Node *rows = table_get(known, &matrix, sizeof matrix);
    if (!rows) {
        rows = block_matrix_expanded(g, &matrix);
        table_put(g->cx, known, &matrix, sizeof matrix, rows);
    }
    return rows;
}

static Node *expand(Graph *g, Node *node)
{
    if (!reads_block_matrix(node))
        return NULL;
    Node *rows = expanded_once(g, node);
    if (node->op == &op_block_gather)
        return build_gather(g, rows, node->in);
    return build_matmul(g, node->in[0], build_transpose(g, rows, ORDER(1, 0)), 0);
}

Graph *pass_expand(const Graph *graph)
{
    static Rule *const rules[] = {expand, NULL};
    for (int id = 0; id < graph->nodes.count; id++)
        if (reads_block_matrix(graph->nodes.items[id]))
            return graph_rewrite(graph, rules, &(Table){0});
    return (Graph *)graph;
}
