#include "target/cuda/prepare.h"

#include "loop/index.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"
#include "target/cuda/part.h"
#include "target/cuda/precision.h"
#include "target/cuda/target.h"
#include "target/cuda/tile.h"

typedef struct {
    Narrowing narrowing;
    Architecture architecture;
    Match *const *matches;
    /* The rest are by the ids of the old graph. */
    Node **copies;
    bool *done;
    bool *is_output, *is_logit; /* itself, or a view of it */
} Preparation;

/* One launch while it is put together. */
typedef struct {
    Preparation *preparation;
    const Match *match;
    Launch *launch;
    LIST(Node *) in;
    Expr **values; /* by covered node */
    LIST(Type) types;
} Assembly;

static bool is_narrowed(DType dtype)
{
    return dtype == DTYPE_FLOAT32 || dtype_is_half(dtype);
}

static Expr *variable_like(Context *cx, const char *name, DType dtype)
{
    return expr_variable(cx, name, dtype, dtype_range(dtype));
}

static Expr *load_operand(Assembly *assembly, const Node *operand, Index at)
{
    Graph *g = assembly->preparation->narrowing.g;
    Transfers *loads = &assembly->launch->loads;
    Node *x = storage_behind(assembly->preparation->copies[operand->id]);
    Value uniform;
    if (constant_is_uniform(operand, &uniform))
        return expr_literal(g->cx, operand->type.dtype, uniform);
    Strided place = constant_of(x)
                        ? storage_dense(build_constant(g, tensor_distinct(constant_of(x))))
                        : storage_strided(x);
    Transfer load = transfer_at(&assembly->launch->frame, index_flatten(g->cx, at, place.layout));
    for (int i = 0; i < loads->count; i++)
        if (loads->items[i].node == place.base && expr_equal(loads->items[i].offset, load.offset) &&
            loads->items[i].value->dtype == operand->type.dtype)
            return loads->items[i].value;
    load.node = place.base;
    load.value = variable_like(g->cx, format(g->cx, "x%d", loads->count), operand->type.dtype);
    list_push(g->cx, loads, load);
    list_push(g->cx, &assembly->in, place.base);
    return load.value;
}

static Expr *value_of(Assembly *assembly, const Node *node, Index at)
{
    int position = match_position(assembly->match, node);
    return position >= 0 ? assembly->values[position] : load_operand(assembly, node, at);
}

/* Views and reductions hand on the value of their input. */
static Expr *compute_part(Assembly *assembly, int position)
{
    Context *cx = assembly->preparation->narrowing.g->cx;
    const Part *part = part_of(assembly->match, assembly->match->covered.items[position]);
    const Node *node = part->node;
    Expr *operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < node->input_count; i++)
        operands[i] = value_of(assembly, node->in[i], part->at);
    if (node->op != &op_map || part->reduction)
        return operands[0];
    Expr *value = map_is(node, SCALAR_CAST) ? expr_cast(cx, operands[0], node->type.dtype)
                                            : expr_apply(cx, map_operation(node), operands);
    Expr *variable = variable_like(cx, format(cx, "t%d", position), node->type.dtype);
    block_append(cx, &assembly->launch->body,
                 (Stmt){.kind = STMT_DECLARE, .set = {variable, value}});
    return variable;
}

/* A total may well be out of the narrow range, and is small, so only an output is narrowed. */
static void store_part(Assembly *assembly, int position)
{
    const Preparation *preparation = assembly->preparation;
    Context *cx = preparation->narrowing.g->cx;
    const Part *part = part_of(assembly->match, assembly->match->covered.items[position]);
    Type type = part->node->type;
    if (preparation->is_output[part->node->id] ? is_narrowed(type.dtype)
                                               : type.dtype == DTYPE_FLOAT32 && !part->reduction)
        type.dtype = preparation->narrowing.dtype;
    Transfer store =
        transfer_at(&assembly->launch->frame, index_flatten(cx, part->at, layout_dense(cx, type)));
    store.value = assembly->values[position];
    store.is_logit = preparation->is_logit[part->node->id] &&
                     !preparation->is_output[part->node->id] && dtype_is_half(type.dtype);
    if (part->reduction) {
        store.terms = type_count(part->reduction->in[0]->type) / type_count(type);
        store.combine = reduction_of(part->reduction)->combine;
    }
    list_push(cx, &assembly->launch->stores, store);
    list_push(cx, &assembly->types, type);
}

static void assemble(Assembly *assembly)
{
    const Preparation *preparation = assembly->preparation;
    const Match *match = assembly->match;
    Context *cx = preparation->narrowing.g->cx;
    const Node *anchor = match->anchor;
    Launch *launch = assembly->launch;
    launch->frame = frame_of(match);
    for (int i = 0; i < anchor->input_count; i++)
        list_push(cx, &assembly->in, preparation->copies[anchor->in[i]->id]);
    anchor_feed(&preparation->narrowing, preparation->architecture, anchor, launch,
                assembly->in.items);
    launch->anchor = variable_like(cx, "t0", DTYPE_FLOAT32);
    for (int i = 0; i < match->covered.count; i++) {
        assembly->values[i] = i ? compute_part(assembly, i) : launch->anchor;
        if (match_must_store(match, match->covered.items[i]))
            store_part(assembly, i);
    }
    if (is_product(anchor))
        launch->tile = tile_for(launch, preparation->architecture);
}

static void add_launch(Preparation *preparation, const Match *match)
{
    Graph *g = preparation->narrowing.g;
    Assembly assembly = {preparation, match, NEW(g->cx, Launch),
                         .values = NEW_ARRAY(g->cx, Expr *, match->covered.count)};
    g->origin = match->anchor->origin;
    assemble(&assembly);
    for (int i = 1; i < match->covered.count; i++)
        graph_absorb(g, match->covered.items[i]);
    Node **results = NEW_ARRAY(g->cx, Node *, assembly.types.count);
    build_launch(g, assembly.launch, assembly.in.items, assembly.in.count, assembly.types.items,
                 results);
    g->origin = NULL;
    for (int i = 0; i < match->covered.count; i++) {
        const Node *node = match->covered.items[i];
        preparation->done[node->id] = true;
        if (match_must_store(match, node))
            preparation->copies[node->id] = storage_converted(g, *results++, node->type.dtype);
    }
}

static void add_copy_of(Preparation *preparation, const Node *node)
{
    Graph *g = preparation->narrowing.g;
    Node **in = NEW_ARRAY(g->cx, Node *, node->input_count),
         **copy = &preparation->copies[node->id];
    for (int i = 0; i < node->input_count; i++)
        in[i] = preparation->copies[node->in[i]->id];
    g->origin = node->origin;
    *copy = storage_copy(g, node, in);
    preparation->done[node->id] = true;
}

/* An epilogue may read what came after its anchor, so nodes are added as they are needed. */
static void add_with_inputs(Preparation *preparation, const Node *wanted)
{
    LIST(const Node *) pending = {0};
    list_push(preparation->narrowing.g->cx, &pending, wanted);
    while (pending.count) {
        int count = pending.count;
        const Node *node = pending.items[count - 1];
        const Match *match = preparation->matches[node->id];
        for (int i = (match ? match->operands.count : node->input_count) - 1; i >= 0; i--) {
            const Node *input = match ? match->operands.items[i] : node->in[i];
            if (!preparation->done[input->id])
                list_push(preparation->narrowing.g->cx, &pending, input);
        }
        if (pending.count > count)
            continue;
        pending.count--;
        if (preparation->done[node->id])
            continue;
        if (match)
            add_launch(preparation, match);
        else
            add_copy_of(preparation, node);
    }
}

static void add_inputs(Preparation *preparation, const Graph *graph)
{
    Graph *g = preparation->narrowing.g;
    for (int i = 0; i < graph->inputs.count; i++) {
        Port port = graph->inputs.items[i];
        const Node *node = port.node;
        Node wanted = *node;
        if (is_narrowed(node->type.dtype))
            wanted.type.dtype = preparation->narrowing.dtype;
        g->origin = node->origin;
        port.node = graph_add(g, wanted);
        list_push(g->cx, &g->inputs, port);
        preparation->copies[node->id] = storage_converted(g, port.node, node->type.dtype);
        preparation->done[node->id] = true;
    }
}

/* A label may name a view that nothing else needs. */
static void add_label(Preparation *preparation, Port label)
{
    const Node *source = label.node;
    while (!preparation->done[source->id] && source->op->view)
        source = source->in[0];
    if (!preparation->copies[source->id])
        return;
    add_with_inputs(preparation, label.node);
    label.node = preparation->copies[label.node->id];
    list_push(preparation->narrowing.g->cx, &preparation->narrowing.g->labels, label);
}

static void add_ends(Preparation *preparation, const Graph *graph)
{
    Graph *g = preparation->narrowing.g;
    Node *const *copies = preparation->copies;
    for (int i = 0; i < graph->outputs.count; i++) {
        Port port = graph->outputs.items[i];
        g->origin = port.node->origin;
        port.node = copies[port.node->id];
        if (is_narrowed(port.node->type.dtype))
            port.node = storage_narrowed(&preparation->narrowing, port.node);
        list_push(g->cx, &g->outputs, port);
    }
    for (int i = 0; i < graph->labels.count; i++)
        add_label(preparation, graph->labels.items[i]);
    for (int i = 0; i < graph->states.count; i++) {
        const State *state = &graph->states.items[i];
        list_push(g->cx, &g->states,
                  (State){state->name, copies[state->node->id], copies[state->initial->id],
                          copies[state->next->id], state->key});
    }
}

static void mark_behind_views(bool *marks, const Node *node)
{
    for (marks[node->id] = true; node->op->view; marks[node->id] = true)
        node = node->in[0];
}

Graph *cuda_prepare(const Graph *graph, const Graph *imported, const PlanOptions *options)
{
    Context *cx = graph->cx;
    int count = graph->nodes.count;
    DType dtype = precision_dtype(options->precision, imported);
    Preparation preparation = {
        {graph_new(cx), dtype, imported},
        architecture_of(options->target),
        epilogues_find(graph, options, graph_find_uses(graph), NULL, LAST_ANCHOR_CHOOSES),
        NEW_ARRAY(cx, Node *, count),
        NEW_ARRAY(cx, bool, count),
        NEW_ARRAY(cx, bool, count),
        NEW_ARRAY(cx, bool, count)};
    const bool *live = graph_find_live(graph);
    for (int i = 0; i < graph->outputs.count; i++)
        mark_behind_views(preparation.is_output, graph->outputs.items[i].node);
    for (int id = 0; id < count; id++)
        if (live[id] && graph->nodes.items[id]->op == &op_softmax)
            mark_behind_views(preparation.is_logit, graph->nodes.items[id]->in[0]);

    add_inputs(&preparation, graph);
    for (int id = 0; id < count; id++)
        if (live[id])
            add_with_inputs(&preparation, graph->nodes.items[id]);
    add_ends(&preparation, graph);
    preparation.narrowing.g->declared = graph;
    return preparation.narrowing.g;
}
