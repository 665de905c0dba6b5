#include "graph/rewrite.h"

#include "graph/varying.h"

static Node *copy_node(Graph *g, const Node *node, Node **copies)
{
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = copies[node->in[i]->id];
    g->origin = node->origin;
    return graph_add_like(g, node, in);
}

static Ports copy_ports(Context *cx, Ports ports, Node *const *copies)
{
    Ports result = {0};
    for (int i = 0; i < ports.count; i++) {
        Port port = ports.items[i];
        port.node = copies[port.node->id];
        if (port.node)
            list_push(cx, &result, port);
    }
    return result;
}

/* A named tensor that is only another view of a live one, as after a change of layout, can still
 * be shown to the user. */
static void keep_labelled_views(const Graph *graph, bool *live)
{
    for (int i = 0; i < graph->labels.count; i++) {
        const Node *named = graph->labels.items[i].node, *source = named;
        while (!live[source->id] && source->op->view && !source->learner_count)
            source = source->in[0];
        for (; live[source->id] && named != source; named = named->in[0])
            live[named->id] = true;
    }
}

void graph_copy_edges(Graph *g, const Graph *graph, Node *const *copies)
{
    g->inputs = copy_ports(g->cx, graph->inputs, copies);
    g->outputs = copy_ports(g->cx, graph->outputs, copies);
    g->labels = copy_ports(g->cx, graph->labels, copies);
    Ports scales = copy_ports(g->cx, graph->scales, copies);
    for (int i = 0; i < scales.count; i++)
        graph_note_scale(g, scales.items[i].node, scales.items[i].quantization.scale);
    for (int i = 0; i < graph->states.count; i++) {
        const State *state = &graph->states.items[i];
        list_push(g->cx, &g->states,
                  (State){state->name, copies[state->node->id], copies[state->initial->id],
                          copies[state->next->id], state->key});
    }
    g->training = graph->training;
}

/* `order` lists the ids, or is NULL to keep theirs. */
static Graph *rebuild(Graph *g, const Graph *graph, const int *order, Replacement *replace,
                      void *data)
{
    bool *live = graph_find_live(graph);
    keep_labelled_views(graph, live);
    for (int i = 0; i < graph->requirements.count; i++)
        graph_require(g, graph->requirements.items[i]);
    Node **copies = NEW_ARRAY(g->cx, Node *, graph->nodes.count);
    for (int i = 0; i < graph->nodes.count; i++) {
        int id = order ? order[i] : i;
        if (live[id] && replace)
            copies[id] = replace(g, graph->nodes.items[id], copies, data);
        if (live[id] && !copies[id])
            copies[id] = copy_node(g, graph->nodes.items[id], copies);
    }
    graph_copy_edges(g, graph, copies);
    g->rules = NULL;
    return g;
}

Graph *graph_rewrite(const Graph *graph, Rule *const *rules, const void *data)
{
    Graph *g = graph_new(graph->cx);
    g->rules = rules;
    g->rule_data = data;
    return rebuild(g, graph, NULL, NULL, NULL);
}

Graph *graph_replace(const Graph *graph, Replacement *replace, void *data)
{
    return rebuild(graph_new(graph->cx), graph, NULL, replace, data);
}

Graph *graph_reorder(const Graph *graph, const int *turns)
{
    int count = graph->nodes.count;
    int *starts = NEW_ARRAY(graph->cx, int, count + 1), *order = NEW_ARRAY(graph->cx, int, count);
    for (int id = 0; id < count; id++)
        starts[turns[id] + 1]++;
    for (int turn = 0; turn < count; turn++)
        starts[turn + 1] += starts[turn];
    for (int id = 0; id < count; id++)
        order[starts[turns[id]]++] = id;
    return rebuild(graph_new(graph->cx), graph, order, NULL, NULL);
}
