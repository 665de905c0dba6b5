#include "graph/fold.h"

#include <stdlib.h>

#include "base/allowance.h"
#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/lower.h"
#include "graph/varying.h"
#include "loop/evaluate.h"

static const Buffer *find_constant(void *owner, const Node *node)
{
    return constant_of(node) ? buffer_over(owner, constant_of(node)) : NULL;
}

typedef struct {
    const Node *node;
    void *data;
    bool fails;
} Evaluation;

static void run_definition(Context *cx, void *data)
{
    Evaluation *evaluation = data;
    Tensor result = tensor_view(evaluation->node->type, evaluation->data);
    Lowering *lw = lowering_new(cx, find_constant, cx);
    lower_node(lw, evaluation->node, buffer_over(cx, &result));
    Block program = lowering_finish(lw);
    evaluation->fails = evaluate_block(&program) != NULL;
}

/* The loops take far more memory than most results, so they are not kept. A node whose check
 * fails has no value: it stays, and fails at run time. */
static bool evaluate_node(Context *cx, const Node *node, Tensor *value)
{
    Evaluation evaluation = {node, allocate(cx, 1, (size_t)type_bytes(node->type)), false};
    context_run_apart(cx, run_definition, &evaluation);
    *value = tensor_view(node->type, evaluation.data);
    return !evaluation.fails;
}

static int64_t work_of(const Node *node)
{
    int64_t macs = node->op->macs ? node->op->macs(node) : 0;
    int64_t reads = node->op->reads ? node->op->reads(node) : 0;
    if (node->op->kind == KIND_ANCHOR)
        reads = larger(reads, type_count(node->in[0]->type));
    return larger(type_count(node->type), larger(macs, reads));
}

static bool view_constant(Context *cx, const Node *node, Tensor *value)
{
    const Tensor *source = constant_of(node->in[0]);
    *value = *source;
    if (!node->op->view(cx, node, &value->layout)) {
        *value = tensor_view(source->type, tensor_bytes(cx, source));
        if (!node->op->view(cx, node, &value->layout))
            return false;
    }
    value->type = node->type;
    return true;
}

bool fold_node(Context *cx, const Node *node, Tensor *value)
{
    if (node->op->kind == KIND_LEAF || node->op->kind == KIND_CONTROL)
        return false;
    if (type_count(node->type) == 0) {
        *value = tensor_view(node->type, NULL);
        return true;
    }
    if (node->op->kind == KIND_COMPOSITE || node->varies)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->in[i];
        if (input->op != &op_constant && input->op != &op_iota && type_count(input->type) != 0)
            return false;
    }
    if (node->op->view && constant_of(node->in[0]) && view_constant(cx, node, value))
        return true;
    return allowance_spend_folding(cx, work_of(node)) && evaluate_node(cx, node, value);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const Node *const *)a)->id - (*(const Node *const *)b)->id;
}

typedef LIST(const Node *) Nodes;

/* `node` and all it depends on, inputs first. */
static Nodes dependencies(Context *cx, const Node *node)
{
    Nodes nodes = {0};
    Table seen = {0};
    list_push(cx, &nodes, node);
    for (int next = 0; next < nodes.count; next++)
        for (int i = 0; i < nodes.items[next]->input_count; i++) {
            Node *input = nodes.items[next]->in[i];
            if (!table_get(&seen, &input->id, sizeof input->id)) {
                table_put(cx, &seen, &input->id, sizeof input->id, input);
                list_push(cx, &nodes, input);
            }
        }
    qsort(nodes.items, (size_t)nodes.count, sizeof(Node *), compare_ids);
    return nodes;
}

Node *spell_out(Graph *g, Node *node)
{
    return node->op->decompose ? node->op->decompose(g, node, node->in) : NULL;
}

static const Tensor *given_value(const Node *unknown, const Tensor *const *input_values)
{
    return unknown->op == &op_input && input_values ? input_values[leaf_position(unknown)] : NULL;
}

/* Asked first, since folding all that comes before such a node can take long. */
static bool any_needs_a_run(Nodes nodes, const Tensor *const *input_values)
{
    for (int i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        if (node->unknown == node ? !given_value(node, input_values)
                                  : node->learner_count && !sizes_of(node))
            return true;
    }
    return false;
}

static Node *refold(Graph *scratch, const Node *node, const Table *copies,
                    const Tensor *const *input_values)
{
    if (node->unknown == node)
        return build_constant(scratch, *given_value(node, input_values));
    if (node->op == &op_iota && !node->varies) {
        Tensor value;
        bool known = allowance_spend_folding(scratch->cx, type_count(node->type)) &&
                     evaluate_node(scratch->cx, node, &value);
        return known ? build_constant(scratch, value) : NULL;
    }
    Node **in = NEW_ARRAY(scratch->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = table_get(copies, &node->in[i]->id, sizeof node->id);
    scratch->origin = node->origin;
    return graph_add_like(scratch, node, in);
}

const Node *fold_as_far_as_known(const Graph *g, const Node *node,
                                 const Tensor *const *input_values)
{
    if (constant_of(node) || sizes_of(node))
        return node;
    if (node->unknown && !given_value(node->unknown, input_values))
        return NULL;
    static Rule *const rules[] = {spell_out, NULL};
    Graph *scratch = graph_new(g->cx);
    scratch->rules = rules;
    Nodes nodes = dependencies(g->cx, node);
    if (any_needs_a_run(nodes, input_values))
        return NULL;
    Table copies = {0};
    Node *copy = NULL;
    for (int i = 0; i < nodes.count; i++) {
        copy = refold(scratch, nodes.items[i], &copies, input_values);
        if (!copy)
            return NULL;
        table_put(g->cx, &copies, &nodes.items[i]->id, sizeof node->id, copy);
    }
    return copy;
}

const Tensor *fold_deeply(const Graph *g, const Node *node, const Tensor *const *input_values)
{
    const Node *folded = fold_as_far_as_known(g, node, input_values);
    return folded ? constant_of(folded) : NULL;
}
