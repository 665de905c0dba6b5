#include "graph/uses.h"

const Uses *graph_find_uses(const Graph *g)
{
    Uses *uses = NEW_ARRAY(g->cx, Uses, g->nodes.count);
    const bool *live = graph_find_live(g);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        for (int i = 0; live[id] && i < node->input_count; i++) {
            uses[node->in[i]->id].count++;
            uses[node->in[i]->id].user = node;
        }
    }
    for (int i = 0; i < g->outputs.count; i++)
        uses[g->outputs.items[i].node->id].count++;
    for (int i = 0; i < g->states.count; i++)
        uses[g->states.items[i].next->id].count++;
    return uses;
}

const Node *only_user(const Uses *uses, const Node *node)
{
    return uses[node->id].count == 1 ? uses[node->id].user : NULL;
}
