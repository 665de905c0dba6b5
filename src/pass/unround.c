/* Importers compute each operator of a 16-bit model in float32, and round its result. This pass
 * hands the float32 result straight to the next operator, as ONNX Runtime does, so that later
 * passes and kernels see what they would in a float32 model.
 *
 * A value is still rounded by the model's own casts, at the edges of the model and of its loops
 * and branches, and where its last bit could change an answer by far more than that bit. */
#include "graph/rewrite.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"
#include "pass/pass.h"

/* All by the old graph's ids. */
typedef struct {
    bool *is_edge;      /* an output, or the next value of a state */
    bool *is_delicate;  /* a float32 whose exact value counts */
    bool *is_unrounded; /* a 16-bit value with a twin that has skipped some rounding */
    Node **twins;       /* the float32 that stands for a 16-bit value in the new graph, or NULL */
} Unrounding;

static bool widens(const Node *node)
{
    return map_is(node, SCALAR_CAST) && dtype_is_half(node->in[0]->type.dtype) &&
           node->type.dtype == DTYPE_FLOAT32;
}

static bool narrows(const Node *node)
{
    return map_is(node, SCALAR_CAST) && dtype_is_half(node->type.dtype) &&
           node->in[0]->type.dtype == DTYPE_FLOAT32;
}

static bool moves_elements(const Node *node)
{
    return node->op->view || node->op == &op_gather || node->op == &op_concat ||
           node->op == &op_pad || map_is(node, SCALAR_SELECT);
}

/* Where rounding counts */

/* Rounding keeps a number's sign, and keeps it a number. */
static bool tests_sign_or_nan(const Node *test)
{
    if (map_is(test, SCALAR_EQUAL) || map_is(test, SCALAR_NOT_EQUAL))
        return test->in[0] == test->in[1];
    return constant_equals(test->in[0], 0) || constant_equals(test->in[1], 0);
}

/* Whether the result can jump when a float operand moves a little. */
static bool jumps(const Node *node)
{
    if (node->op != &op_map)
        return !dtype_is_float(node->type.dtype) && node->op->kind != KIND_CONTROL;
    ScalarOp op = map_operation(node);
    if (scalar_is_comparison(op))
        return !tests_sign_or_nan(node);
    return op == SCALAR_REMAINDER || (op >= SCALAR_FLOOR && op <= SCALAR_ROUND_AWAY) ||
           !dtype_is_float(node->type.dtype);
}

static void note_readers(Unrounding *job, const Graph *graph, const bool *live)
{
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        for (int i = 0; live[id] && i < node->input_count; i++) {
            const Node *operand = node->in[i];
            bool is_within = widens(operand) || operand->origin == node->origin;
            job->is_delicate[operand->id] |= operand->type.dtype == DTYPE_FLOAT32 &&
                                             (jumps(node) || (job->is_delicate[id] && is_within));
        }
    }
}

/* Twins */

/* The last step of an operator's own arithmetic. A cast by the model has no such step before it,
 * or only the widening of another small type. */
static bool rounds_own_result(const Node *node)
{
    return narrows(node) && node->origin == node->in[0]->origin &&
           !map_is(node->in[0], SCALAR_CAST);
}

/* Other passes look for a transposed or repeated operand, and for a table that is also a product's
 * weights, among float32 nodes. No more elements are widened for it. */
static bool is_better_widened_first(const Node *node)
{
    if (node->op == &op_gather)
        return constant_of(node->in[0]) && node->in[0]->type.rank == 2;
    return node->op == &op_reshape || node->op == &op_transpose || node->op == &op_broadcast;
}

static Node *twin_of(Graph *g, const Unrounding *job, const Node *node, Node *const *copies)
{
    return job->twins[node->id] ? job->twins[node->id] : build_widened(g, copies[node->id]);
}

static Node *moved_twin(Graph *g, Unrounding *job, const Node *node, Node *const *copies)
{
    /* A cache that is joined for an output is not joined again. */
    if (!moves_elements(node) || (node->op == &op_concat && job->is_edge[node->id]))
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        job->is_unrounded[node->id] |= job->is_unrounded[node->in[i]->id];
    if (!job->is_unrounded[node->id] && !is_better_widened_first(node))
        return NULL;
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = dtype_is_half(node->in[i]->type.dtype) ? twin_of(g, job, node->in[i], copies)
                                                       : copies[node->in[i]->id];
    Node wide = *node;
    wide.type.dtype = DTYPE_FLOAT32;
    return graph_add_like(g, &wide, in);
}

/* The 16-bit nodes are all copied too. Those that nothing reads any more go in the next pass. */
static Node *unround(Graph *g, const Node *node, Node *const *copies, void *data)
{
    Unrounding *job = data;
    if (widens(node))
        return job->is_delicate[node->id] ? NULL : job->twins[node->in[0]->id];
    if (rounds_own_result(node)) {
        job->is_unrounded[node->id] = true;
        job->twins[node->id] = copies[node->in[0]->id];
    } else if (dtype_is_half(node->type.dtype)) {
        g->origin = node->origin;
        g->open_scope = node->scope;
        job->twins[node->id] = moved_twin(g, job, node, copies);
        g->open_scope = NULL;
    }
    return NULL;
}

/* So that --dump-tensors still has them. The new labels are some of the old, in their order. */
static void move_labels(const Unrounding *job, const Graph *graph, Graph *result)
{
    const Port *old = graph->labels.items;
    for (int i = 0; i < result->labels.count; i++, old++) {
        while (old->name != result->labels.items[i].name)
            old++;
        if (job->is_unrounded[old->node->id] && !job->is_edge[old->node->id])
            result->labels.items[i].node = job->twins[old->node->id];
    }
}

static bool has_rounding(const Graph *graph, const bool *live)
{
    for (int id = 0; id < graph->nodes.count; id++)
        if (live[id] && narrows(graph->nodes.items[id]))
            return true;
    return false;
}

Graph *pass_unround(const Graph *graph)
{
    Context *cx = graph->cx;
    const bool *live = graph_find_live(graph);
    if (!has_rounding(graph, live))
        return (Graph *)graph;
    int count = graph->nodes.count;
    Unrounding job = {NEW_ARRAY(cx, bool, count), NEW_ARRAY(cx, bool, count),
                      NEW_ARRAY(cx, bool, count), NEW_ARRAY(cx, Node *, count)};
    for (int i = 0; i < graph->outputs.count; i++)
        job.is_edge[graph->outputs.items[i].node->id] = true;
    for (int i = 0; i < graph->states.count; i++)
        job.is_edge[graph->states.items[i].next->id] = true;
    note_readers(&job, graph, live);
    Graph *result = graph_replace(graph, unround, &job);
    move_labels(&job, graph, result);
    return result;
}
