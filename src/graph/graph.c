#include "graph/graph.h"

#include <assert.h>
#include <string.h>

#include "graph/fold.h"
#include "graph/fold_sizes.h"
#include "graph/leaf.h"
#include "graph/scope.h"

Graph *graph_new(Context *cx)
{
    Graph *g = NEW(cx, Graph);
    g->cx = cx;
    g->key = text_new(cx);
    return g;
}

/* It lasts until the next node is added. */
static const Text *identity_key(Graph *g, const Node *node, const Scope *pin)
{
    Text *key = &g->key;
    key->size = 0;
    const void *pointers[] = {node->op, node->binds, pin};
    text_add_bytes(key, pointers, sizeof pointers);
    text_add_bytes(key, &node->type,
                   offsetof(Type, dims) + (size_t)node->type.rank * sizeof node->type.dims[0]);
    text_add_bytes(key, node->in, (size_t)node->input_count * sizeof(Node *));
    size_t bytes = (size_t)type_bytes(node->type);
    if (node->op != &op_constant)
        text_add_bytes(key, node->attributes, node->op->attribute_size);
    else if (bytes <= COMPARED_CONSTANT_BYTES && !constant_of(node)->is_replaceable)
        text_add_bytes(key, tensor_bytes(g->cx, constant_of(node)), bytes);
    else /* without the padding at its end */
        text_add_bytes(key, node->attributes, offsetof(Tensor, is_replaceable) + sizeof(bool));
    return key;
}

static const Node *find_unknown(const Node *node)
{
    if (node->op == &op_input || node->op == &op_state || node->op->kind == KIND_CONTROL)
        return node;
    for (int i = 0; i < node->input_count; i++)
        if (node->in[i]->unknown)
            return node->in[i]->unknown;
    return NULL;
}

static void note_sizes(Graph *g, Node *node)
{
    Symbols symbols = node_symbols(g->cx, node);
    node->varies = symbols.count > 0;
    if (node->op->ends_scope)
        scope_add_required_symbols(g, node->binds, &symbols);
    LIST(Node *) learners = {0};
    for (int i = 0; i < symbols.count; i++)
        if (graph_learner(g, symbols.items[i]))
            list_push(g->cx, &learners, graph_learner(g, symbols.items[i]));
    node->learners = learners.items;
    node->learner_count = learners.count;
    for (int i = 0; i < node->input_count; i++)
        node->varies |= type_varies(node->in[i]->type);
    for (int axis = 0; axis < node->type.rank; axis++)
        if (size_range(g->cx, node->type.dims[axis]).low < 0)
            graph_require_at_most(g, 0, node->type.dims[axis],
                                  format(g->cx, "its input is too small: the size %s is negative",
                                         size_text(g->cx, node->type.dims[axis])));
}

static Node *append(Graph *g, const Node *wanted, const Scope *pin)
{
    if (g->nodes.count == MAX_NODES)
        graph_fail(g, "the model is too large; the limit is %d nodes", MAX_NODES);
    Node *node = duplicate(g->cx, wanted, sizeof *wanted);
    node->in = duplicate(g->cx, wanted->in, (size_t)wanted->input_count * sizeof(Node *));
    node->attributes = duplicate(g->cx, wanted->attributes, wanted->op->attribute_size);
    node->id = g->nodes.count;
    node->unknown = find_unknown(node);
    scope_place(node, pin);
    list_push(g->cx, &g->nodes, node);
    if (node->op == &op_learn)
        table_put(g->cx, &g->learners, &learning_of(node)->symbol, sizeof(Size), node);
    return node;
}

/* Rules see the nodes that rules add, so one can follow a long chain. This bounds the stack. */
enum { MAX_RULE_DEPTH = 512 };

static Node *apply_rules(Graph *g, Node *node)
{
    if (g->rule_depth == MAX_RULE_DEPTH)
        return node;
    for (Rule *const *rule = g->rules; rule && *rule; rule++) {
        const Scope *around = g->open_scope;
        g->open_scope = scope_deeper(around, node->scope);
        g->rule_depth++;
        Node *better = (*rule)(g, node);
        g->rule_depth--;
        g->open_scope = around;
        g->origin = node->origin;
        if (better) {
            assert(type_equal(better->type, node->type));
            return better;
        }
    }
    return node;
}

static bool has_replaceable_input(const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (constant_of(node->in[i]) && constant_of(node->in[i])->is_replaceable)
            return true;
    return false;
}

Node *graph_add(Graph *g, Node wanted)
{
    wanted.origin = g->origin;
    g->blames_shapes = true;
    Type type = wanted.op->infer(g->cx, &wanted);
    g->blames_shapes = false;
    wanted.type = type_checked(g->cx, g->origin, type.dtype, type.rank, type.dims);

    const Scope *pin = scope_pinning(g, &wanted);
    const Text *key = identity_key(g, &wanted, pin);
    Node *node = table_get(&g->known, key->data, key->size);
    g->reused = node;
    if (node)
        return node;
    note_sizes(g, &wanted);
    Tensor value;
    Size sizes[MAX_LISTED_SIZES];
    if (fold_node(g->cx, &wanted, &value)) {
        /* A weight keeps its name, however it is turned. */
        if (wanted.op->view && constant_of(wanted.in[0]) && wanted.in[0]->origin)
            g->origin = wanted.in[0]->origin;
        value.is_replaceable = has_replaceable_input(&wanted);
        node = build_constant_as_given(g, value);
        g->origin = wanted.origin;
    } else if (fold_sizes(g->cx, &wanted, sizes)) {
        node = build_sizes(g, wanted.type, sizes);
    } else {
        node = apply_rules(g, append(g, &wanted, pin));
    }
    key = identity_key(g, &wanted, pin);
    table_put(g->cx, &g->known, key->data, key->size, node);
    g->reused = NULL;
    return node;
}

Node *graph_add_like(Graph *g, const Node *node, Node *const *in)
{
    Node wanted = *node;
    wanted.in = in;
    const Scope *around = g->open_scope;
    g->open_scope = scope_deeper(around, node->scope);
    Node *added = graph_add(g, wanted);
    g->open_scope = around;
    return added;
}

void graph_add_output(Graph *g, const char *name, Node *node, Quantization quantization)
{
    list_push(g->cx, &g->outputs, (Port){name, node, .quantization = quantization});
}

static bool are_different_operators(const Origin *a, const Origin *b)
{
    return a && b && a->operator_name && b->operator_name &&
           strcmp(a->operator_name, b->operator_name) != 0;
}

void graph_add_label(Graph *g, const char *name, Node *node)
{
    /* Sigmoid(x) computes -x on its way. A later Neg(x) gets that node, and reports should say Neg.
     */
    if (node == g->reused && !constant_of(node) && are_different_operators(node->origin, g->origin))
        node->origin = g->origin;
    g->reused = NULL;
    list_push(g->cx, &g->labels, (Port){.name = name, .node = node});
}

/* Views come and go as passes move them, so the note stays with what they show. */
void graph_note_scale(Graph *g, Node *node, double scale)
{
    while (node->op->view)
        node = node->in[0];
    if (node->op != &op_constant)
        list_push(g->cx, &g->scales, (Port){.node = node, .quantization.scale = scale});
}

/* Long chains of merges would make these lists quadratic, and nobody reads past the first few. */
enum { MAX_ABSORBED = 16 };

void graph_absorb(Graph *g, const Node *node)
{
    int room = MAX_ABSORBED;
    for (const Origin *origin = node->origin; origin && room--; origin = origin->absorbed) {
        Origin *merged = duplicate(g->cx, g->origin ? g->origin : origin, sizeof *merged);
        Origin *entry = duplicate(g->cx, origin, sizeof *entry);
        entry->absorbed = g->origin ? g->origin->absorbed : NULL;
        merged->absorbed = entry;
        g->origin = merged;
    }
}

bool *graph_find_live(const Graph *g)
{
    bool *live = NEW_ARRAY(g->cx, bool, g->nodes.count);
    for (int i = 0; i < g->inputs.count; i++)
        live[g->inputs.items[i].node->id] = true;
    for (int i = 0; i < g->outputs.count; i++)
        live[g->outputs.items[i].node->id] = true;
    for (int i = 0; i < g->states.count; i++) {
        const State *state = &g->states.items[i];
        live[state->node->id] = live[state->initial->id] = live[state->next->id] = true;
    }
    Symbols required = {0};
    scope_add_required_symbols(g, NULL, &required);
    for (int i = 0; i < required.count; i++)
        if (graph_learner(g, required.items[i]))
            live[graph_learner(g, required.items[i])->id] = true;
    for (int id = g->nodes.count - 1; id >= 0; id--) {
        const Node *node = g->nodes.items[id];
        for (int i = 0; live[id] && i < node->input_count + node->learner_count; i++)
            live[node_needed(node, i)->id] = true;
    }
    return live;
}
