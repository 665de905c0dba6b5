#include "graph/verify.h"

#include "graph/leaf.h"
#include "graph/scope.h"

static bool owns(const Graph *g, const Node *node)
{
    return node && node->id < g->nodes.count && g->nodes.items[node->id] == node;
}

static const char *node_fault(const Graph *g, const Node *node)
{
    if (!owns(g, node))
        return "a node has the wrong id";
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->in[i];
        if (!owns(g, input) || input->id >= node->id)
            return "a node's input does not come before it";
        if (!scope_encloses(input->scope, node->binds ? node->binds : node->scope))
            return "a value is used outside its loop or branch";
    }
    if (!type_equal(node->op->infer(g->cx, node), node->type))
        return "a node's type is not the one that its operator infers";
    return NULL;
}

/* A next value that varies fills the start of its state. */
static bool fits_state(Type next, Type room)
{
    return type_equal(next, room) ||
           (type_varies(next) && next.rank == 1 && room.rank == 1 && next.dtype == room.dtype);
}

static const char *graph_fault(const Graph *g)
{
    for (int id = 0; id < g->nodes.count; id++) {
        const char *fault = node_fault(g, g->nodes.items[id]);
        if (fault)
            return fault;
    }
    for (int i = 0; i < g->inputs.count; i++) {
        const Node *node = g->inputs.items[i].node;
        if (!owns(g, node) || node->op != &op_input || leaf_position(node) != i)
            return "an input is out of place";
    }
    for (int i = 0; i < g->outputs.count; i++)
        if (!owns(g, g->outputs.items[i].node) || g->outputs.items[i].node->scope)
            return "an output is not a node outside every loop";
    for (int i = 0; i < g->states.count; i++) {
        const State *state = &g->states.items[i];
        if (!owns(g, state->next) || state->next->scope ||
            !fits_state(state->next->type, state->node->type))
            return "a state's next value does not fit it";
    }
    return NULL;
}

void graph_verify(const Graph *g, const char *pass)
{
    const char *fault = graph_fault(g);
    if (fault)
        fail(g->cx, STATUS_FAILED, "internal error after pass '%s': %s", pass, fault);
}
