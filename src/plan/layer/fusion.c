#include "plan/layer/fusion.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/loop.h"
#include "op/map.h"
#include "op/product.h"
#include "op/view.h"
#include "plan/layer/epilogue.h"
#include "plan/module/sharing.h"

/* These bound the recursion that lowers a layer, and the size of the code. */
enum { MAX_FUSED_DEPTH = 48, MAX_FUSED_NODES = 256 };

/* How a node is read, gathered from its readers, which are all decided before it. */
typedef struct {
    bool read, must_store;
    bool repeated;    /* some element would be computed more than once */
    bool shifted;     /* not at the root's own index */
    const Node *site; /* the reader that fixes the index it is read at */
    const Node *root;
    int depth;

    int size; /* for a root: the nodes in its layer, and whether one is an anchor */
    bool has_anchor;
} Demand;

typedef struct {
    Context *cx;
    const Uses *uses;
    Fused *fused;
    Demand *demands;
} Fusion;

static void require_stored(Fusion *fusion, const Node *node)
{
    fusion->demands[node->id].read = fusion->demands[node->id].must_store = true;
    fusion->fused[node->id].reading = READ_IN_ORDER;
}

static Reading reading_by(const Node *node, int input)
{
    if (node->op == &op_gather && input == 0)
        return READ_GATHERED;
    return node->op == &op_matmul ? READ_MULTIPLIED : READ_IN_ORDER;
}

/* Passes the way that `node` is read on to its inputs. */
static void demand_inputs(Fusion *fusion, const Node *node, Demand own)
{
    for (int i = 0; i < node->input_count; i++) {
        Access access = node->op->access(node, i);
        const Node *site = access == ACCESS_ALIGNED ? own.site : node;
        Demand *demand = &fusion->demands[node->in[i]->id];
        demand->repeated |=
            own.repeated || access == ACCESS_REPEATED || (demand->read && demand->site != site);
        demand->shifted |= own.shifted || access != ACCESS_ALIGNED;
        demand->depth = (int)larger(demand->depth, own.depth + 1);
        demand->read = true;
        demand->site = site;
        demand->root = own.root;
        Fused *input = &fusion->fused[node->in[i]->id];
        input->reading = (Reading)larger(input->reading, reading_by(node, i));
    }
}

/* A layer's arguments lie at fixed places, so a view at an offset that varies is copied. */
static bool is_dense_view(Context *cx, const Node *node)
{
    /* A size that data decides has room for one element, which an empty tensor cannot lend. */
    if (type_count(node->type) && !type_count(node->in[0]->type))
        return false;
    Layout layout = layout_dense(cx, node->in[0]->type);
    return node->op->view(cx, node, &layout) && layout_is_dense(cx, layout, node->type) &&
           !size_varies(layout.offset);
}

static bool has_one_reader_nearby(const Node *node, const Demand *demand)
{
    return !demand->must_store && !demand->repeated && demand->root->scope == node->scope;
}

/* A layer has at most one anchor, and all that follows it there is elementwise. */
static bool can_be_anchor(const Fusion *fusion, const Node *node)
{
    const Demand *demand = &fusion->demands[node->id];
    return has_one_reader_nearby(node, demand) && !demand->shifted &&
           !fusion->demands[demand->root->id].has_anchor;
}

/* Storing a widened integer would only take more memory than storing the narrow one. */
static bool is_free_to_repeat(const Node *node)
{
    bool widens = map_is(node, SCALAR_CAST) && !dtype_is_float(node->type.dtype) &&
                  dtype_size(node->type.dtype) > dtype_size(node->in[0]->type.dtype) &&
                  !dtype_is_float(node->in[0]->type.dtype);
    return node->op->view || node->op == &op_iota || node->op == &op_sizes || widens;
}

/* Elementwise work that is read many times is stored anyway. If all read it transposed, as rotary
 * embedding does its sines, it is best stored in their order. */
static bool turns_shared_work(const Fusion *fusion, const Node *node)
{
    if (node->op != &op_transpose || !fusion->demands[node->id].repeated ||
        fusion->fused[node->id].reading != READ_IN_ORDER ||
        transpose_order(node).from[node->type.rank - 1] == node->type.rank - 1)
        return false;
    const Node *work = node->in[0];
    while (work->op == &op_reshape && only_user(fusion->uses, work))
        work = work->in[0];
    return work->op == &op_map && only_user(fusion->uses, work) && work->scope == node->scope &&
           !fusion->fused[work->id].match && !is_free_to_repeat(work);
}

static bool can_inline(const Fusion *fusion, const Node *node)
{
    const Demand *demand = &fusion->demands[node->id];
    if (demand->must_store || !node->op->element || demand->depth > MAX_FUSED_DEPTH ||
        turns_shared_work(fusion, node))
        return false;
    if (is_free_to_repeat(node))
        return true;
    if (fusion->demands[demand->root->id].size > MAX_FUSED_NODES)
        return false;
    return node->op->kind == KIND_ANCHOR ? can_be_anchor(fusion, node)
                                         : has_one_reader_nearby(node, demand);
}

static void decide_tuned(Fusion *fusion, const Node *node)
{
    Fused *fused = &fusion->fused[node->id];
    const Node *root = fusion->demands[node->id].root;
    fused->role = ROLE_LAYER;
    if (fused->match->kernel->takes_epilogue && !fused->match->column_parts &&
        can_be_anchor(fusion, node) && root->type.dtype == node->type.dtype) {
        fused->role = ROLE_STAGED;
        fused->root = root;
        fusion->fused[root->id].match = fused->match;
        fusion->demands[root->id].has_anchor = true;
    }
    for (int i = 0; i < fused->match->operands.count; i++)
        require_stored(fusion, fused->match->operands.items[i]);
}

/* Whether `next` only adds elements after those of `carried`. What reads the old ones still can. */
static bool lengthens(const Node *next, const Node *carried)
{
    if (!is_lengthening(next, carried) || type_span(next->type, 0, concat_axis(next)) != 1)
        return false;
    for (int i = 1; i < next->input_count; i++) {
        const Node *source = next->in[i];
        while (source->op->view)
            source = source->in[0];
        if (source == carried)
            return false;
    }
    return true;
}

static void find_growth(Fusion *fusion, const Node *loop)
{
    int count = loop_shape(loop)->carried_count;
    for (int i = 1; i <= count; i++) {
        const Node *next = without_size_checks(loop->in[count + i]);
        if (!lengthens(next, loop->in[i]))
            continue;
        fusion->fused[next->id].grown = loop->in[i];
        for (int part = 1; part < next->input_count; part++)
            require_stored(fusion, next->in[part]);
    }
}

static void decide(Fusion *fusion, const Node *node)
{
    Fused *fused = &fusion->fused[node->id];
    Demand *demand = &fusion->demands[node->id];
    bool is_anchor = node->op->kind == KIND_ANCHOR;
    fused->row_major = demand->must_store;
    if (node->op == &op_loop)
        find_growth(fusion, node);
    if (fused->match) {
        decide_tuned(fusion, node);
    } else if (can_inline(fusion, node)) {
        fused->role = ROLE_INLINE;
        fusion->demands[demand->root->id].size++;
        fusion->demands[demand->root->id].has_anchor |= is_anchor;
        demand_inputs(fusion, node, *demand);
    } else if (node->op->view ? !is_dense_view(fusion->cx, node)
                              : node->op->element || node->op->fill) {
        fused->role = ROLE_LAYER;
        demand->has_anchor = is_anchor;
        demand_inputs(fusion, node, (Demand){.site = node, .root = node});
    } else {
        fused->role = node->op->view ? ROLE_ALIAS : ROLE_GIVEN;
        for (int i = 0; i < node->input_count; i++)
            require_stored(fusion, node->in[i]);
    }
}

static bool can_write_into(const Fusion *fusion, const Node *part, const Node *concat)
{
    const Fused *fused = &fusion->fused[part->id];
    if (fused->role != ROLE_LAYER || !only_user(fusion->uses, part) || part->scope != concat->scope)
        return false;
    /* The part is written with the whole's strides, whose sizes must be known by then. */
    for (int i = 0; i < concat->learner_count; i++)
        if (concat->learners[i]->id > part->id)
            return false;
    int axis = concat_axis(concat);
    return !fused->match || type_span(concat->type, 0, axis) == 1 ||
           (axis == concat->type.rank - 1 && !size_varies(concat->type.dims[axis]) &&
            fused->match->kernel->writes_strided);
}

/* Whether the place of the next part varies. */
static bool moves_later_parts(Context *cx, const Node *concat, int part)
{
    Type type = concat->in[part]->type;
    return part + 1 < concat->input_count &&
           size_varies(type_extent(cx, type, concat_axis(concat), type.rank));
}

static void join_in_place(Fusion *fusion, const Node *concat)
{
    for (int i = 0; i < concat->input_count; i++)
        if (!can_write_into(fusion, concat->in[i], concat) ||
            moves_later_parts(fusion->cx, concat, i))
            return;
    fusion->fused[concat->id].role = ROLE_JOINED;
    for (int i = 0; i < concat->input_count; i++)
        fusion->fused[concat->in[i]->id].root = concat;
}

const Fused *fuse(const Graph *graph, const PlanOptions *options)
{
    Context *cx = graph->cx;
    int count = graph->nodes.count;
    const Uses *uses = graph_find_uses(graph);
    const Twin *twins = twins_find(graph, uses, options->other_entries);
    Match *const *matches = epilogues_find(graph, options, uses, twins, FIRST_ANCHOR_CHOOSES);
    Fusion fusion = {cx, uses, NEW_ARRAY(cx, Fused, count), NEW_ARRAY(cx, Demand, count)};
    for (int id = 0; id < count; id++)
        if (matches[id] && matches[id]->result->id == id)
            fusion.fused[id].match = matches[id];

    for (int i = 0; i < graph->inputs.count; i++)
        require_stored(&fusion, graph->inputs.items[i].node);
    for (int i = 0; i < graph->outputs.count; i++)
        require_stored(&fusion, graph->outputs.items[i].node);
    for (int i = 0; i < graph->states.count; i++)
        require_stored(&fusion, graph->states.items[i].next);
    const bool *live = graph_find_live(graph);
    for (int id = 0; id < count; id++)
        if (live[id] && graph->nodes.items[id]->op == &op_learn)
            require_stored(&fusion, graph->nodes.items[id]);
    for (int id = count - 1; id >= 0; id--)
        if (fusion.demands[id].read)
            decide(&fusion, graph->nodes.items[id]);

    for (int id = 0; id < count; id++)
        if (graph->nodes.items[id]->op == &op_concat && fusion.fused[id].role == ROLE_LAYER)
            join_in_place(&fusion, graph->nodes.items[id]);
    share_twins(&(Sharing){graph, options, twins, matches, fusion.fused});
    return fusion.fused;
}
