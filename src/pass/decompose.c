#include "graph/leaf.h"
#include "graph/rewrite.h"
#include "pass/pass.h"

typedef struct {
    bool (*has_kernel)(const void *target, const Node *node);
    const void *target;
} Capability;

static Node *decompose(Graph *g, Node *node)
{
    const Capability *capability = g->rule_data;
    if (!node->op->decompose)
        return NULL;
    if (!inputs_are_constant(node) && capability->has_kernel(capability->target, node))
        return NULL;
    return node->op->decompose(g, node, node->in);
}

Graph *pass_decompose(const Graph *graph, bool (*has_kernel)(const void *target, const Node *node),
                      const void *target)
{
    static Rule *const rules[] = {decompose, NULL};
    return graph_rewrite(graph, rules, &(Capability){has_kernel, target});
}
