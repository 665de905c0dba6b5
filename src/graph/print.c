#include "graph/print.h"

void describe_integers(Text *text, const char *name, const int64_t *values, int count)
{
    text_print(text, "%s%s=[", text->size ? " " : "", name);
    for (int i = 0; i < count; i++)
        text_print(text, "%s%s", i ? "," : "", size_text(text->cx, values[i]));
    text_add(text, "]");
}

/* By id: the node's number, or -1 for a dead one. */
static int *number_live_nodes(const Graph *g)
{
    const bool *live = graph_find_live(g);
    int *numbers = NEW_ARRAY(g->cx, int, g->nodes.count);
    for (int id = 0, next = 0; id < g->nodes.count; id++)
        numbers[id] = live[id] ? next++ : -1;
    return numbers;
}

static const char *operator_text(Context *cx, const Node *node)
{
    if (!node->op->describe)
        return node->op->name;
    Text attributes = text_new(cx);
    node->op->describe(&attributes, node);
    return format(cx, "%s{%s}", node->op->name, text_string(&attributes));
}

static void print_node(Text *text, const Node *node, const int *numbers)
{
    text_print(text, "%*s%%%d: %s = %s", node->scope ? 2 * node->scope->depth : 0, "",
               numbers[node->id], type_text(text->cx, node->type), operator_text(text->cx, node));
    for (int i = 0; i < node->input_count; i++)
        text_print(text, "%s%%%d", i ? ", " : "(", numbers[node->in[i]->id]);
    text_add(text, node->input_count ? ")" : "");
    if (node->origin)
        text_print(text, "  # %s", origin_text(text->cx, node->origin));
    text_add(text, "\n");
}

const char *graph_text(const Graph *g)
{
    Text text = text_new(g->cx);
    const int *numbers = number_live_nodes(g);
    for (int id = 0; id < g->nodes.count; id++)
        if (numbers[id] >= 0)
            print_node(&text, g->nodes.items[id], numbers);
    for (int i = 0; i < g->requirements.count; i++) {
        const Requirement *requirement = &g->requirements.items[i];
        text_print(&text, "%*srequire %s %s %s\n",
                   requirement->scope ? 2 * requirement->scope->depth : 0, "",
                   size_text(g->cx, requirement->left),
                   requirement->is_equality ? "==" : "<=", size_text(g->cx, requirement->right));
    }
    for (int i = 0; i < g->states.count; i++)
        text_print(&text, "state '%s' = %%%d\n", printable(g->cx, g->states.items[i].name),
                   numbers[g->states.items[i].next->id]);
    for (int i = 0; i < g->outputs.count; i++)
        text_print(&text, "output '%s' = %%%d\n", printable(g->cx, g->outputs.items[i].name),
                   numbers[g->outputs.items[i].node->id]);
    return text_string(&text);
}

static const char *dot_escaped(Context *cx, const char *string)
{
    Text text = text_new(cx);
    for (const char *at = printable(cx, string); *at; at++) {
        if (*at == '&')
            text_add(&text, "&amp;");
        else
            text_print(&text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    return text_string(&text);
}

const char *graph_dot(const Graph *g)
{
    Context *cx = g->cx;
    Text text = text_new(cx);
    const int *numbers = number_live_nodes(g);
    text_add(&text, "digraph model {\n    node [shape=box];\n");
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        if (numbers[id] < 0)
            continue;
        text_print(&text, "    n%d [label=\"%s\\n%s\\n%s\"];\n", numbers[id],
                   dot_escaped(cx, operator_text(cx, node)), type_text(cx, node->type),
                   node->origin ? dot_escaped(cx, node->origin->name) : "");
        if (node->op->draw)
            node->op->draw(&text, node, format(cx, "n%d", numbers[id]));
        for (int i = 0; i < node->input_count; i++)
            text_print(&text, "    n%d -> n%d;\n", numbers[node->in[i]->id], numbers[id]);
    }
    for (int i = 0; i < g->outputs.count; i++)
        text_print(&text, "    output%d [shape=ellipse, label=\"%s\"];\n    n%d -> output%d;\n", i,
                   dot_escaped(cx, g->outputs.items[i].name), numbers[g->outputs.items[i].node->id],
                   i);
    text_add(&text, "}\n");
    return text_string(&text);
}
