/* Where a slice takes one position, such as a language model's last, the nodes before it compute
 * only that. From the outputs back, each node finds what its readers want of it. It is narrowed if
 * they all want the same position, so nothing is ever computed twice. */
#include "graph/rewrite.h"
#include "graph/uses.h"
#include "op/block_product.h"
#include "op/branch.h"
#include "op/product.h"
#include "op/view.h"
#include "pass/pass.h"
#include "pass/position.h"

typedef struct {
    int readers;        /* those that want `position` */
    Position position;  /* in the end, what the node computes */
    Position *reads;    /* of each input; NULL if it reads all of each */
    bool is_idle_slice; /* narrowing for it would save no product */
} Demand;

typedef struct {
    const Graph *graph;
    const Uses *uses;
    Demand *demands;
} Narrowing;

static bool is_narrowed(const Narrowing *job, const Node *node)
{
    return !position_is_all(job->demands[node->id].position);
}

static Position *new_reads(Narrowing *job, const Node *node)
{
    Position *reads = NEW_ARRAY(job->graph->cx, Position, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        reads[i] = ALL_POSITIONS;
    job->demands[node->id].reads = reads;
    return reads;
}

/* The scope in which a node reads its inputs. */
static const Scope *reading_scope(const Node *node)
{
    return node->op == &op_side ? node->binds : node->scope;
}

/* Only the runs that get to the reader's scope need have the position at all. */
static void tell_inputs(Narrowing *job, const Node *node)
{
    const Position *reads = job->demands[node->id].reads;
    for (int i = 0; reads && i < node->input_count; i++) {
        Demand *demand = &job->demands[node->in[i]->id];
        if (position_is_all(reads[i]) || node->in[i]->scope != reading_scope(node))
            continue;
        if (!demand->readers)
            demand->position = reads[i];
        demand->readers += position_equal(demand->position, reads[i]);
    }
}

static bool pass_to_sides(Narrowing *job, const Node *result, Position position)
{
    int at = branch_position(result);
    Position found[BRANCH_IF_FALSE + 1];
    Node *const *sides = result->in[0]->in;
    for (int i = BRANCH_IF_TRUE; i <= BRANCH_IF_FALSE; i++)
        if (!sides[i]->input_count || !position_of_side(job->graph->cx, result->type, position,
                                                        sides[i]->in[at]->type, &found[i]))
            return false;
    for (int i = BRANCH_IF_TRUE; i <= BRANCH_IF_FALSE; i++) {
        Position *reads = job->demands[sides[i]->id].reads;
        (reads ? reads : new_reads(job, sides[i]))[at] = found[i];
    }
    return true;
}

static bool pass_to_inputs(Narrowing *job, const Node *node, Position position)
{
    Context *cx = job->graph->cx;
    if (node->op == &op_branch_result)
        return pass_to_sides(job, node, position);
    if (!position_passes(cx, node, position))
        return false;
    Position *reads = new_reads(job, node);
    for (int i = 0; i < node->input_count; i++)
        reads[i] = position_of_input(cx, node, position, i);
    return true;
}

static void find_demands(Narrowing *job)
{
    const bool *live = graph_find_live(job->graph);
    for (int id = job->graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = job->graph->nodes.items[id];
        Demand *demand = &job->demands[id];
        if (!live[id] || !demand->readers || demand->readers != job->uses[id].count ||
            !pass_to_inputs(job, node, demand->position))
            demand->position = ALL_POSITIONS;
        if (live[id] && node->op == &op_slice && !is_narrowed(job, node) && !demand->is_idle_slice)
            *new_reads(job, node) = position_sliced(job->graph->cx, node);
        tell_inputs(job, node);
    }
}

static bool any_input_saves(const Node *node, const bool *saves)
{
    for (int i = 0; i < node->input_count; i++)
        if (saves[node->in[i]->id])
            return true;
    return false;
}

/* Other work is fused with the slice anyway, or is better left in its product's epilogue. Returns
 * demands that are empty but for those marks, or NULL if no slice saves a product. */
static Demand *without_idle_slices(const Narrowing *job)
{
    int count = job->graph->nodes.count;
    bool *saves = NEW_ARRAY(job->graph->cx, bool, count), saves_any = false;
    Demand *demands = NEW_ARRAY(job->graph->cx, Demand, count);
    for (int id = 0; id < count; id++) {
        const Node *node = job->graph->nodes.items[id];
        bool is_product = node->op == &op_matmul || node->op == &op_block_product;
        bool hands_on = is_narrowed(job, node) || node->op == &op_side || node->op == &op_branch;
        saves[id] = hands_on && (is_product || any_input_saves(node, saves));
        saves_any |= saves[id];
        demands[id].is_idle_slice = node->op == &op_slice && !any_input_saves(node, saves);
    }
    return saves_any ? demands : NULL;
}

/* The slice that started it all now finds its position at 0. */
static Node *slice_again(Graph *g, const Node *node, Node *narrowed)
{
    Slice slice = *slice_of(node);
    for (int axis = 0; axis < node->type.rank; axis++)
        if (narrowed->type.dims[axis] != node->in[0]->type.dims[axis])
            slice.start[axis] = 0;
    return build_slice(g, narrowed, slice, node->type);
}

static Node *read_narrowly(Graph *g, const Narrowing *job, const Node *node, Node *const *copies)
{
    const Demand *demand = &job->demands[node->id];
    if (node->op == &op_slice && !is_narrowed(job, node))
        return is_narrowed(job, node->in[0]) ? slice_again(g, node, copies[node->in[0]->id]) : NULL;
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        in[i] = copies[node->in[i]->id];
        if (demand->reads && !is_narrowed(job, node->in[i]))
            in[i] = build_position(g, in[i], demand->reads[i]);
    }
    Node narrowed = *node;
    narrowed.type = position_type(g->cx, node->type, demand->position);
    g->open_scope = node->scope;
    return graph_add_like(g, &narrowed, in);
}

static Node *narrow(Graph *g, const Node *node, Node *const *copies, void *data)
{
    const Narrowing *job = data;
    if (!job->demands[node->id].reads && !is_narrowed(job, node))
        return NULL;
    g->origin = node->origin;
    g->open_scope = reading_scope(node);
    Node *narrowed = read_narrowly(g, job, node, copies);
    g->open_scope = NULL;
    return narrowed;
}

/* A narrowed node is no longer the model's tensor, and nor is an unused view of one. */
static Ports labels_that_stay(const Narrowing *job)
{
    Ports labels = {0};
    for (int i = 0; i < job->graph->labels.count; i++) {
        const Node *node = job->graph->labels.items[i].node;
        while (!job->uses[node->id].count && node->op->view)
            node = node->in[0];
        if (!is_narrowed(job, node))
            list_push(job->graph->cx, &labels, job->graph->labels.items[i]);
    }
    return labels;
}

Graph *pass_narrow(const Graph *graph)
{
    Narrowing job = {graph, graph_find_uses(graph),
                     NEW_ARRAY(graph->cx, Demand, graph->nodes.count)};
    find_demands(&job);
    job.demands = without_idle_slices(&job);
    if (!job.demands)
        return (Graph *)graph;
    find_demands(&job);
    Graph source = *graph;
    source.labels = labels_that_stay(&job);
    return graph_replace(&source, narrow, &job);
}
