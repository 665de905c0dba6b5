#include "pass/shrink/shrink.h"

#include "base/integer.h"
#include "graph/rewrite.h"
#include "op/block_product.h"
#include "pass/shrink/order.h"
#include "pass/shrink/strip.h"

int64_t weight_bytes_before(const Weight *weight)
{
    return type_count(weight->rows.type) * (int64_t)dtype_size(tensor_stored_dtype(&weight->rows));
}

int64_t weight_bytes_after(const Weight *weight)
{
    if (weight->reason)
        return weight_bytes_before(weight);
    const BlockMatrix *matrix = &weight->matrix;
    int64_t bytes =
        type_bytes(matrix->codes->type) + (matrix->scales ? type_bytes(matrix->scales->type) : 0);
    /* Without the padding of the last panel, which the weights would get in any form. */
    return bytes / round_up(weight->format.filters, weight->width) * weight->format.filters;
}

static bool have_one_fate(const Weight *a, const Weight *b)
{
    if (a->reason || b->reason)
        return a->reason && b->reason;
    return a->form == b->form && a->format.block == b->format.block;
}

/* The same weight as another entry has it, or else this one, which joins the list. */
static Weight *among_known(Context *cx, Weights *known, int from_others, Weight *weight)
{
    for (int i = 0; i < from_others; i++)
        if (have_one_fate(known->items[i], weight) &&
            rows_are_alike(cx, &known->items[i]->rows, &weight->rows))
            return known->items[i];
    list_push(cx, known, weight);
    return weight;
}

static Node *part_in(Graph *g, const Node *part)
{
    return part ? build_constant(g, *constant_of(part)) : NULL;
}

/* `data` has the weight of each reader, by its id. */
static Node *read_rounded(Graph *g, const Node *node, Node *const *copies, void *data)
{
    const Weight *weight = ((const Weight **)data)[node->id];
    if (!weight)
        return NULL;
    g->origin = node->origin;
    BlockMatrix matrix = weight->matrix;
    matrix.codes = part_in(g, matrix.codes);
    matrix.scales = part_in(g, matrix.scales);
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = copies[node->in[i]->id];
    return build_block_reader(g, node, in, &matrix);
}

Graph *pass_shrink(const Graph *graph, const ShrinkOptions *options, Weights *known,
                   Outcome *outcome)
{
    Graph *g = graph_replace(graph, NULL, NULL);
    Readings readings = choose_weights(g, options);
    for (int i = 0, from_others = known->count; i < readings.count; i++)
        readings.items[i].weight = among_known(g->cx, known, from_others, readings.items[i].weight);
    Trial *trial = options->samples.runs ? trial_new(g, &readings, options->samples) : NULL;
    round_in_order(g, &readings, trial);
    if (trial)
        *outcome = trial_measure(trial, options->rounds_inputs);
    return graph_replace(g, read_rounded, weights_by_reader(g, &readings));
}

/* The kernels that round take the blocks that MatMulNBits can have. */
bool suits_rounding(BlockFormat format)
{
    return format.bits != HALF_BITS && format.block >= 16 && !(format.block & (format.block - 1));
}

static Node *allow_rounding(Graph *g, Node *node)
{
    bool may_round = *(const bool *)g->rule_data;
    if (node->op != &op_block_product || block_product_may_round(node) == may_round)
        return NULL;
    BlockMatrix matrix = block_matrix_of(node);
    if (may_round && !suits_rounding(matrix.format))
        return NULL;
    return build_block_product(g, node->in[0], &matrix, may_round);
}

Graph *pass_allow_rounding(const Graph *graph, bool may_round)
{
    static Rule *const rules[] = {allow_rounding, NULL};
    return graph_rewrite(graph, rules, &may_round);
}
