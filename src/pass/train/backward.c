#include "pass/train/backward.h"

#include "base/integer.h"
#include "graph/rewrite.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/view.h"
#include "pass/train/loss.h"
#include "pass/train/update.h"

typedef struct {
    Backward backward;
    const Learnable *const *parameters;
    Node *rate, *seed;
    bool *varies;         /* by forward id: it depends on a trained value */
    Node **gradients;     /* by forward id */
    LIST(Node *) waiting; /* states whose gradient is complete */
} Descent;

static bool *find_varying(const Graph *g)
{
    bool *varies = NEW_ARRAY(g->cx, bool, g->nodes.count);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        varies[id] = node->op == &op_state;
        for (int i = 0; i < node->input_count && node->type.dtype != DTYPE_BOOL; i++)
            varies[id] |= varies[node->in[i]->id];
    }
    return varies;
}

/* New layers are named after the forward one. */
static void work_for(Graph *g, const Node *node, const char *work)
{
    Origin origin = {"node", node->origin ? node->origin->name : node->op->name, work,
                     .sequence = INT32_MAX};
    g->origin = duplicate(g->cx, &origin, sizeof origin);
}

/* Undoes broadcasting, either way. */
static Node *fitted(Graph *g, Node *gradient, Type shape)
{
    gradient = build_with_rank(g, gradient, shape.rank);
    return build_broadcast(g, build_reduce(g, gradient, SCALAR_ADD, type_unit_axes(shape)), shape);
}

static void pass_to_input(Descent *descent, Node *node, int input)
{
    Graph *g = descent->backward.g;
    work_for(g, node, "gradient");
    Gradient *rule = node->op->gradient;
    Node *part = rule ? rule(&descent->backward, node, descent->gradients[node->id], input) : NULL;
    if (!part)
        fail_at(g->cx, node->origin,
                "'%s' has no gradient, so the layers before it cannot be trained\n"
                "  help: train only those after it, with --train last or a scheme file",
                node->op == &op_map ? scalar_name(map_operation(node)) : node->op->name);
    if (constant_equals(part, 0))
        return;
    Node **total = &descent->gradients[node->in[input]->id];
    part = fitted(g, part, node->in[input]->type);
    *total = *total ? build_add(g, *total, part) : part;
}

static void update_waiting(Descent *descent)
{
    Graph *g = descent->backward.g;
    for (int i = 0; i < descent->waiting.count; i++) {
        Node *state = descent->waiting.items[i];
        int position = leaf_position(state);
        work_for(g, state, "update");
        g->states.items[position].next =
            update_build(g, descent->parameters[position], state, descent->gradients[state->id],
                         descent->rate, descent->seed);
    }
    descent->waiting.count = 0;
}

/* The gradient that flows past a layer reads its old weights, and may be computed as late as the
 * next product needs it. So updates wait until then, and can then be made in place. */
static void descend(Descent *descent, Node *node)
{
    if (node->op == &op_state)
        list_push(descent->backward.g->cx, &descent->waiting, node);
    for (int i = 0; i < node->input_count; i++)
        if (descent->varies[node->in[i]->id])
            pass_to_input(descent, node, i);
    if (node->op->macs)
        update_waiting(descent);
}

/* A summary comes right after the last forward value that it reads. */
static Graph *with_summaries_early(const Graph *g, const Backward *backward, int forward_count)
{
    bool *early = NEW_ARRAY(g->cx, bool, g->nodes.count);
    for (int i = 0; i < backward->summaries.count; i++)
        early[backward->summaries.items[i]->id] = true;
    for (int id = g->nodes.count - 1; id >= forward_count; id--)
        for (int i = 0; early[id] && i < g->nodes.items[id]->input_count; i++)
            early[g->nodes.items[id]->in[i]->id] = true;
    int *turns = NEW_ARRAY(g->cx, int, g->nodes.count);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        turns[id] = id >= forward_count && early[id] ? 0 : id;
        for (int i = 0; i < node->input_count; i++)
            turns[id] = (int)larger(turns[id], turns[node->in[i]->id]);
    }
    return graph_reorder(g, turns);
}

static void require_updates(const Graph *g)
{
    for (int i = 1; i < g->states.count; i++)
        if (g->states.items[i].next == g->states.items[i].node)
            fail_at(g->cx, g->states.items[i].node->origin,
                    "no gradient reaches this layer, since its result only picks or compares\n"
                    "  help: leave it out, with --train last or a scheme file");
}

Graph *backward_build(Graph *g, const Learnable *const *parameters, Training *training)
{
    Objective objective = loss_build(g, training);
    graph_add_output(g, "loss", objective.loss, (Quantization){0});
    Node *steps = g->states.items[0].node;
    Descent descent = {.backward = {.g = g}, .parameters = parameters};
    descent.rate = build_input(g, "rate", type_scalar(DTYPE_FLOAT32), (Quantization){0});
    descent.seed = build_with(g, SCALAR_MULTIPLY, steps, 0x2545f491);
    int forward_count = g->nodes.count;
    descent.varies = find_varying(g);
    descent.gradients = NEW_ARRAY(g->cx, Node *, forward_count);
    descent.gradients[objective.prediction->id] = objective.gradient;
    for (int id = objective.prediction->id; id >= 0; id--)
        if (descent.gradients[id])
            descend(&descent, g->nodes.items[id]);
    update_waiting(&descent);
    require_updates(g);
    work_for(g, steps, "update");
    g->states.items[0].next = build_with(g, SCALAR_ADD, steps, 1);
    g->training = training;
    return with_summaries_early(g, &descent.backward, forward_count);
}
