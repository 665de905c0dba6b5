#include "plan/schedule.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/varying.h"
#include "op/agree.h"
#include "op/append.h"
#include "op/branch.h"
#include "op/loop.h"
#include "op/product.h"
#include "op/script.h"
#include "op/view.h"
#include "plan/layer/layer.h"
#include "plan/layer/script.h"
#include "plan/memory/check.h"
#include "plan/memory/memory.h"
#include "plan/module/constants.h"
#include "plan/module/state.h"
#include "plan/sizes.h"

typedef LIST(const Node *) Nodes;

typedef struct {
    Planner planner;
    Table bodies;  /* by scope: the nodes directly in it */
    Table stacks;  /* by loop id and position: the location of a stacked result */
    Table results; /* by branch or loop id, and position: the result, if anything uses it */
    Table labels;  /* by the id of a stored node: the labels to dump after its layer */
    Slots dumped;
} Schedule;

static Nodes *body_of(Schedule *schedule, const Scope *scope)
{
    Nodes *body = table_get(&schedule->bodies, &scope, sizeof scope);
    if (!body) {
        body = NEW(schedule->planner.cx, Nodes);
        table_put(schedule->planner.cx, &schedule->bodies, &scope, sizeof scope, body);
    }
    return body;
}

static void index_nodes(Schedule *schedule)
{
    Planner *planner = &schedule->planner;
    for (int id = 0; id < planner->graph->nodes.count; id++) {
        Node *node = planner->graph->nodes.items[id];
        if (planner->fused[id].role == ROLE_DEAD)
            continue;
        Nodes *body = body_of(schedule, node->scope);
        list_push(planner->cx, body, node);
        if (node->op == &op_branch_result || node->op == &op_loop_result) {
            int key[] = {node->in[0]->id,
                         node->op == &op_loop_result ? loop_position(node) : branch_position(node)};
            table_put(planner->cx, &schedule->results, key, sizeof key, node);
        }
    }
}

/* Gives every holder its next value at once: one that is still in a holder is set aside first. */
static void update_all(Planner *planner, Node *const *holders, Node *const *next, int count)
{
    Location *before = NEW_ARRAY(planner->cx, Location, count);
    Location *aside = NEW_ARRAY(planner->cx, Location, count);
    Table held = {0}; /* by storage id */
    for (int i = 0; i < count; i++) {
        Storage *storage = planner_locate(planner, holders[i]).storage;
        table_put(planner->cx, &held, &storage->id, sizeof storage->id, storage);
    }
    for (int i = 0; i < count; i++) {
        if (next[i] == holders[i] || constant_of(next[i]))
            continue;
        before[i] = planner_locate(planner, next[i]);
        if (!table_get(&held, &before[i].storage->id, sizeof(int)))
            continue;
        aside[i] = planner_allocate(planner, next[i]->type);
        add_copy(planner, next[i], aside[i], NULL);
    }
    for (int i = 0; i < count; i++) {
        if (next[i] == holders[i])
            continue;
        Location holder = planner_locate(planner, holders[i]);
        if (aside[i].storage)
            planner->locations[next[i]->id] = aside[i];
        add_copy(planner, next[i], holder, NULL);
        if (aside[i].storage)
            planner->locations[next[i]->id] = before[i];
    }
}

static void schedule_scope(Schedule *schedule, const Scope *scope);

static void stack_values(Schedule *schedule, const Node *loop)
{
    Planner *planner = &schedule->planner;
    const LoopShape *shape = loop_shape(loop);
    for (int i = 0; i < shape->stacked_count; i++) {
        int key[] = {loop->id, shape->carried_count + i};
        if (!table_get(&schedule->results, key, sizeof key))
            continue;
        const Node *value = loop->in[1 + 2 * shape->carried_count + i];
        Type all =
            TYPE(value->type.dtype, loop->binds->trips, type_elements(planner->cx, value->type));
        Location stack = planner_allocate(planner, all);
        /* The result's axes each have a bound, which together can be more than that of all. */
        stack.storage->bytes =
            larger(stack.storage->bytes, size_bound(loop->binds->trips) * type_bytes(value->type));
        table_put(planner->cx, &schedule->stacks, key, sizeof key, stack.storage);
        if (loop->binds->trips)
            add_copy(planner, value, stack, loop->in[0]);
    }
}

/* One that has grown in place has its next value already. */
static void update_carried(Planner *planner, Node *const *carried, int count)
{
    Node **next = duplicate(planner->cx, carried + count, (size_t)count * sizeof(Node *));
    for (int i = 0; i < count; i++)
        if (planner->fused[without_size_checks(next[i])->id].grown == carried[i])
            next[i] = carried[i];
    update_all(planner, carried, next, count);
}

static void schedule_loop(Schedule *schedule, const Node *node)
{
    Planner *planner = &schedule->planner;
    const LoopShape *shape = loop_shape(node);
    Node *const *carried = node->in + 1;
    for (int i = 0; i < shape->carried_count; i++)
        add_copy(planner, carried[i]->in[0], planner_locate(planner, carried[i]), NULL);

    PlanLoop *loop = NEW(planner->cx, PlanLoop);
    loop->trips = node->binds->trips;
    loop->counter = planner_locate(planner, node->in[0]).storage;
    if (shape->condition >= 0)
        loop->condition = planner_locate(planner, carried[shape->condition]).storage;
    list_push(planner->cx, &planner->plan->steps, (Step){STEP_LOOP_BEGIN, -1, .loop = loop});
    sizes_check(planner, node->binds);
    schedule_scope(schedule, node->binds);
    stack_values(schedule, node);
    update_carried(planner, carried, shape->carried_count);
    list_push(planner->cx, &planner->plan->steps, (Step){STEP_LOOP_END, -1, .loop = loop});
}

static void locate_loop_result(Schedule *schedule, const Node *node)
{
    const Node *loop = node->in[0];
    int key[] = {loop->id, loop_position(node)};
    Storage *storage = table_get(&schedule->stacks, key, sizeof key);
    if (!storage)
        storage = planner_locate(&schedule->planner, loop->in[1 + loop_position(node)]).storage;
    schedule->planner.locations[node->id] =
        (Location){storage, layout_dense(schedule->planner.cx, node->type)};
}

/* Has the layer that computes a side's value write it where the branch's result lies, if it can. */
static void compute_into(Planner *planner, const Node *side, const Node *value, Storage *storage)
{
    while (planner->fused[value->id].role == ROLE_ALIAS &&
           (value->op == &op_reshape || value->op == &op_same_size))
        value = value->in[0];
    const Fused *fused = &planner->fused[value->id];
    if ((fused->role == ROLE_LAYER || fused->role == ROLE_JOINED) && value->scope == side->binds &&
        !planner->locations[value->id].storage && type_bytes(value->type) <= storage->bytes)
        planner->locations[value->id] = (Location){storage, layout_dense(planner->cx, value->type)};
}

static void schedule_side(Schedule *schedule, const Node *branch, const Node *side)
{
    Planner *planner = &schedule->planner;
    Location *results = NEW_ARRAY(planner->cx, Location, side->input_count);
    for (int i = 0; i < side->input_count; i++) {
        int key[] = {branch->id, i};
        const Node *result = table_get(&schedule->results, key, sizeof key);
        if (!result)
            continue;
        results[i] = planner_locate(planner, result);
        compute_into(planner, side, side->in[i], results[i].storage);
    }
    sizes_check(planner, side->binds);
    schedule_scope(schedule, side->binds);
    for (int i = 0; i < side->input_count; i++)
        if (results[i].storage && planner->locations[side->in[i]->id].storage != results[i].storage)
            add_copy(planner, side->in[i], results[i], NULL);
}

static void schedule_branch(Schedule *schedule, const Node *node)
{
    Context *cx = schedule->planner.cx;
    Steps *steps = &schedule->planner.plan->steps;
    Argument condition = scalar_for_step(&schedule->planner, node->in[BRANCH_CONDITION]);
    list_push(cx, steps,
              (Step){STEP_IF, -1, .condition = duplicate(cx, &condition, sizeof condition)});
    schedule_side(schedule, node, node->in[BRANCH_IF_TRUE]);
    list_push(cx, steps, (Step){STEP_ELSE, .layer = -1});
    schedule_side(schedule, node, node->in[BRANCH_IF_FALSE]);
    list_push(cx, steps, (Step){STEP_END_IF, .layer = -1});
}

static Slot slot_for(const Port *port, Storage *storage)
{
    return (Slot){port->name,         port->alias, port->node->type,
                  port->quantization, storage,     port->classes};
}

static void index_labels(Schedule *schedule)
{
    Planner *planner = &schedule->planner;
    for (int i = 0; i < planner->graph->labels.count; i++) {
        Port label = planner->graph->labels.items[i];
        const Node *source = label.node;
        while (source->op->view && planner->fused[source->id].role != ROLE_LAYER)
            source = source->in[0];
        Ports *labels = table_get(&schedule->labels, &source->id, sizeof source->id);
        labels = labels ? labels : NEW(planner->cx, Ports);
        list_push(planner->cx, labels, label);
        table_put(planner->cx, &schedule->labels, &source->id, sizeof source->id, labels);
    }
}

static void dump_labels(Schedule *schedule, const Node *node)
{
    Planner *planner = &schedule->planner;
    const Ports *labels = table_get(&schedule->labels, &node->id, sizeof node->id);
    for (int i = 0; labels && i < labels->count; i++) {
        const Port *label = &labels->items[i];
        Location copy = planner_allocate(planner, label->node->type);
        add_copy(planner, label->node, copy, NULL);
        list_push(planner->cx, &schedule->dumped, slot_for(label, copy.storage));
    }
}

static void schedule_scope(Schedule *schedule, const Scope *scope)
{
    const Nodes *body = body_of(schedule, scope);
    for (int i = 0; i < body->count; i++) {
        const Node *node = body->items[i];
        Role role = schedule->planner.fused[node->id].role;
        if (node->op == &op_loop)
            schedule_loop(schedule, node);
        else if (node->op == &op_loop_result)
            locate_loop_result(schedule, node);
        else if (node->op == &op_branch)
            schedule_branch(schedule, node);
        else if (node->op == &op_learn)
            sizes_learn(&schedule->planner, node);
        else if (node->op == &op_script)
            add_script(&schedule->planner, node);
        else if (role == ROLE_LAYER && !appends_late(node))
            add_layer(&schedule->planner, node);
        else if (role == ROLE_ALIAS)
            planner_locate(&schedule->planner, node);
        if (!scope && !constant_of(node) && role != ROLE_INLINE && role != ROLE_STAGED)
            dump_labels(schedule, node);
    }
}

static void place_inputs_and_states(Planner *planner)
{
    const Graph *graph = planner->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        Storage *storage = planner_locate(planner, graph->inputs.items[i].node).storage;
        storage->input = i;
        list_push(planner->cx, &planner->plan->inputs, slot_for(&graph->inputs.items[i], storage));
    }
    states_place(planner);
}

static void add_output(Planner *planner, Slot slot)
{
    slot.storage->output = planner->plan->outputs.count;
    list_push(planner->cx, &planner->plan->outputs, slot);
}

/* An output is written in place when it has a whole block of the arena to itself, in every run: the
 * caller's memory need only hold the actual shape. */
static Storage *output_storage(Planner *planner, const Node *node)
{
    Storage *storage = constant_of(node) ? NULL : planner_locate(planner, node).storage;
    if (storage && storage->space == SPACE_ARENA && storage->input < 0 && storage->output < 0 &&
        storage->bytes == type_bytes(node->type) &&
        storage->elements == (type_varies(node->type) ? type_elements(planner->cx, node->type) : 0))
        return storage;
    Location copy = planner_allocate(planner, node->type);
    add_copy(planner, node, copy, NULL);
    return copy.storage;
}

static void finish_run(Schedule *schedule)
{
    Planner *planner = &schedule->planner;
    const Graph *graph = planner->graph;
    for (int i = 0; i < graph->outputs.count; i++) {
        const Port *output = &graph->outputs.items[i];
        add_output(planner, slot_for(output, output_storage(planner, output->node)));
    }
    for (int i = 0; i < schedule->dumped.count; i++)
        add_output(planner, schedule->dumped.items[i]);
    planner->plan->dumped_count = schedule->dumped.count;

    Node **holders = NEW_ARRAY(planner->cx, Node *, graph->states.count);
    Node **next = NEW_ARRAY(planner->cx, Node *, graph->states.count);
    for (int i = 0; i < graph->states.count; i++) {
        holders[i] = graph->states.items[i].node;
        next[i] = graph->states.items[i].next;
    }
    states_write_in_place(planner, holders, next);
    update_all(planner, holders, next, graph->states.count);
    for (int i = 0; i < graph->states.count; i++)
        if (appends_late(graph->states.items[i].next))
            add_layer(planner, graph->states.items[i].next);
}

static void name_storage(Planner *planner, const Node *node, const char *name)
{
    Location location = planner->locations[node->id];
    if (!location.storage || location.storage->origin ||
        location.storage->bytes != type_bytes(node->type) ||
        !layout_is_dense(planner->cx, location.layout, node->type))
        return;
    Origin origin = {.kind = "tensor", .name = name};
    location.storage->origin = duplicate(planner->cx, &origin, sizeof origin);
    location.storage->type = node->type;
}

static void name_storages(Planner *planner)
{
    const Graph *graph = planner->graph;
    for (int i = 0; i < graph->states.count; i++)
        name_storage(planner, graph->states.items[i].node, graph->states.items[i].name);
    for (int i = 0; i < graph->labels.count; i++)
        name_storage(planner, graph->labels.items[i].node, graph->labels.items[i].name);
}

/* Winograd's method makes a filter four times as large, which a huge model cannot afford. */
static const PlanOptions *affordable_options(const Graph *graph, const PlanOptions *options)
{
    enum { MAX_WINOGRAD_BYTES = 256 << 20, WINOGRAD_TAPS = 3 * 3 };
    const bool *live = graph_find_live(graph);
    int64_t bytes = 0;
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        if (live[id] && node->op == &op_convolution &&
            window_taps(&convolution_of(node)->window) == WINOGRAD_TAPS)
            bytes += type_bytes(node->in[1]->type);
    }
    PlanOptions *settled = duplicate(graph->cx, options, sizeof *options);
    settled->sizes_vary = graph_find_varying(graph) != NULL;
    settled->winograd &= bytes <= MAX_WINOGRAD_BYTES;
    return settled;
}

Plan *plan_graph(const Graph *graph, const PlanOptions *options)
{
    Context *cx = graph->cx;
    options = affordable_options(graph, options);
    Plan *plan = NEW(cx, Plan);
    plan->varies = options->sizes_vary || graph->requirements.count;
    plan->threads = options->threads;
    plan->reuses_memory = options->reuse_memory;
    plan->alignment = options->target->alignment;
    Schedule schedule = {.planner = {cx, graph, options, fuse(graph, options), plan,
                                     .locations = NEW_ARRAY(cx, Location, graph->nodes.count)}};
    index_nodes(&schedule);
    if (options->dump_tensors)
        index_labels(&schedule);

    place_inputs_and_states(&schedule.planner);
    sizes_take_from_inputs(&schedule.planner);
    schedule_scope(&schedule, NULL);
    finish_run(&schedule);
    /* Any run may be given wrong weights. */
    if (cx->replaces_weights && !plan->failure)
        plan->failure = planner_allocate(&schedule.planner, TYPE(DTYPE_INT32, 1)).storage;
    name_storages(&schedule.planner);
    plan_share_constants(cx, plan);
    plan_memory(cx, plan, options);
    plan_check(cx, plan);
    for (int i = 0; i < plan->layers.count; i++)
        if (plan->layers.items[i]->chain)
            block_wrap_rings(cx, &plan->layers.items[i]->loops);
    return plan;
}
