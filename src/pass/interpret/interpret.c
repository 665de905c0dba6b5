#include "pass/interpret/interpret.h"

#include <assert.h>
#include <string.h>

#include "base/integer.h"
#include "graph/actual.h"
#include "graph/fold.h"
#include "graph/leaf.h"
#include "graph/lower.h"
#include "graph/varying.h"
#include "loop/evaluate.h"
#include "op/branch.h"
#include "op/loop.h"
#include "pass/interpret/shortcuts.h"
#include "pass/interpret/sizes.h"

/* Memory that grows with the samples, since a bound may be far above them all. */
typedef struct {
    char *data;
    int64_t bytes, capacity;
} Room;

/* What the interpreter keeps for one node. */
typedef struct {
    Task task;
    Tensor value;
    Room room;
    Room *results;         /* of a loop */
    const Node *side;      /* of a branch: the one that was taken */
    int64_t run;           /* the last that computed it */
    const Node *delegated; /* the source's node, if the delegate computes it */
    bool is_edge;          /* it may be asked for, or is read by more than the nodes that compute */
    const Node *last_reader; /* if its room is free after that */
} Place;

struct Interpreter {
    const Graph *source;
    Graph *graph;  /* the source, with its composites spelled out */
    Node **copies; /* by the source's ids */
    Place *places; /* by the ids of `graph` */
    Room *next_states;
    Delegate delegate;
    bool reuses_memory;
    LIST(Room) free_rooms;
    RunSizes sizes;
    int64_t run;
    int done; /* nodes that this run has passed */
};

static Place *place_of(const Interpreter *it, const Node *node)
{
    return &it->places[node->id];
}

/* An empty constant may have other sizes that vary. */
static bool is_settled(const Node *node)
{
    return constant_of(node) && !type_varies(node->type);
}

static void *room_resize(Context *cx, Room *room, int64_t bytes)
{
    if (!room->data || bytes > room->capacity) {
        room->capacity = larger(bytes, 2 * room->capacity);
        char *data = allocate(cx, 1, (size_t)room->capacity);
        room->data = room->data ? memcpy(data, room->data, (size_t)room->bytes) : data;
    }
    room->bytes = bytes;
    return room->data;
}

/* The room then ends with `from`. */
static void room_put(Context *cx, Room *room, int64_t offset, const Tensor *from)
{
    int64_t size = (int64_t)dtype_size(from->type.dtype), count = type_count(from->type);
    char *to = (char *)room_resize(cx, room, offset + count * size) + offset;
    if (count && layout_is_dense(NULL, from->layout, from->type)) {
        memmove(to, (const char *)from->data + from->layout.offset * size, (size_t)(count * size));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        value_store(from->type.dtype, to + i * size, tensor_value(from, i));
}

/* The smallest that is large enough, or else an empty one. */
static Room take_free_room(Interpreter *it, int64_t bytes)
{
    Room *rooms = it->free_rooms.items, *best = NULL;
    for (int i = 0; i < it->free_rooms.count; i++)
        if (rooms[i].capacity >= bytes && (!best || rooms[i].capacity < best->capacity))
            best = &rooms[i];
    if (!best)
        return (Room){0};
    Room room = *best;
    *best = rooms[--it->free_rooms.count];
    return room;
}

static void free_inputs(Interpreter *it, const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        Place *place = place_of(it, node->in[i]);
        if (place->last_reader == node && place->room.data) {
            list_push(it->graph->cx, &it->free_rooms, place->room);
            place->room = (Room){0};
        }
    }
}

/* Makes room for the node at this run's sizes. A fixed one moves only if memory is reused. */
static void *settle_result(Interpreter *it, const Node *node)
{
    Place *place = place_of(it, node);
    Type type = type_actual(it->graph->cx, node->type);
    if (place->last_reader && !place->room.data)
        place->room = take_free_room(it, type_bytes(type));
    place->task.result = room_resize(it->graph->cx, &place->room, type_bytes(type));
    place->value = tensor_view(type, place->task.result);
    return place->task.result;
}

static void set_result(Interpreter *it, const Node *node, const void *data, int64_t bytes)
{
    void *result = settle_result(it, node);
    bytes = smaller(bytes, place_of(it, node)->room.bytes);
    if (bytes)
        memcpy(result, data, (size_t)bytes);
}

/* Nodes that compute */

typedef struct {
    Context *cx;
    const Interpreter *it;
    Block program;
} Definition;

static const Buffer *find_value(void *owner, const Node *node)
{
    const Definition *definition = owner;
    return buffer_over(definition->cx, &place_of(definition->it, node)->value);
}

static void run_definition(const Task *task)
{
    const Definition *definition = task->details;
    const char *failure = evaluate_block(&definition->program);
    if (failure)
        fail_at(definition->cx, task->node->origin, "for one of the samples, %s", failure);
}

/* Says whether the node is more than a sum of nothing. */
static bool find_inputs(Context *cx, const Interpreter *it, Task *task)
{
    const Node *node = task->node;
    Tensor *in = NEW_ARRAY(cx, Tensor, node->input_count);
    bool reads_nothing = false;
    for (int i = 0; i < node->input_count; i++) {
        in[i] = place_of(it, node->in[i])->value;
        reads_nothing |= !type_count(in[i].type);
    }
    task->in = in;
    return !reads_nothing || node->op->kind != KIND_ANCHOR;
}

static void prepare_work(Context *cx, const Interpreter *it, Task *task)
{
    const Node *node = task->node;
    bool is_plain = find_inputs(cx, it, task);
    if (is_plain && (shortcut_rows(cx, task) || shortcut_windows(cx, task)))
        return;
    Definition *definition = duplicate(cx, &(Definition){cx, .it = it}, sizeof *definition);
    Lowering *lw = lowering_new(cx, find_value, definition);
    lower_node(lw, node, buffer_over(cx, &place_of(it, node)->value));
    definition->program = lowering_finish(lw);
    task->details = definition;
    task->run = run_definition;
}

typedef struct {
    const Interpreter *it;
    Task task;
} Turn;

static void run_at_actual_sizes(Context *cx, void *data)
{
    Turn *turn = data;
    const Node *delegated = place_of(turn->it, turn->task.node)->delegated;
    turn->task.node = node_actual(cx, turn->task.node);
    if (delegated && find_inputs(cx, turn->it, &turn->task)) {
        turn->it->delegate.run(cx, turn->it->delegate.owner, delegated, &turn->task);
        return;
    }
    prepare_work(cx, turn->it, &turn->task);
    turn->task.run(&turn->task);
}

static void list_sizes(Interpreter *it, const Node *node)
{
    DType dtype = node->type.dtype;
    char *result = settle_result(it, node);
    for (int64_t i = 0; i < type_count(node->type); i++) {
        Size size = sizes_of(node)[i];
        Value value = {.integer = size};
        if (size_varies(size))
            value = value_cast((Value){.integer = size_evaluate(it->graph->cx, size)}, DTYPE_INT64,
                               dtype);
        value_store(dtype, result + i * (int64_t)dtype_size(dtype), value);
    }
}

/* Only its shape tells its axis, which a run may make as short as the others. */
static void count_up(Interpreter *it, const Node *iota)
{
    int32_t *result = settle_result(it, iota);
    for (int32_t i = 0; i < type_count(place_of(it, iota)->value.type); i++)
        result[i] = i;
}

static void compute(Interpreter *it, const Node *node)
{
    const Place *place = place_of(it, node);
    if (!node->varies && !it->reuses_memory) {
        place->task.run(&place->task);
        return;
    }
    settle_result(it, node);
    if (type_count(place->value.type))
        context_run_apart(it->graph->cx, run_at_actual_sizes, &(Turn){it, place->task});
    free_inputs(it, node);
}

/* Loops and branches */

static void run_nodes(Interpreter *it, const Scope *scope, int first, int last);

/* `end` is the node that binds the scope. */
static void run_scope(Interpreter *it, const Node *end)
{
    int known = it->sizes.known.count;
    run_sizes_check(&it->sizes, end->binds);
    run_nodes(it, end->binds, 0, end->id);
    it->sizes.known.count = known;
}

static void run_loop(Interpreter *it, const Node *loop)
{
    Context *cx = it->graph->cx;
    const LoopShape *shape = loop_shape(loop);
    Node *const *carried = loop->in + 1, *const *made = carried + shape->carried_count;
    Room *results = place_of(it, loop)->results;
    for (int i = 0; i < shape->carried_count; i++)
        room_put(cx, &results[i], 0, &place_of(it, carried[i]->in[0])->value);
    int64_t trips = size_evaluate(cx, loop->binds->trips);
    for (int32_t trip = 0; trip < trips; trip++) {
        if (shape->condition >= 0 && !results[shape->condition].data[0])
            break;
        set_result(it, loop->in[0], &trip, sizeof trip);
        run_scope(it, loop);
        for (int i = 0; i < shape->carried_count + shape->stacked_count; i++)
            room_put(cx, &results[i], i < shape->carried_count || !trip ? 0 : results[i].bytes,
                     &place_of(it, made[i])->value);
    }
}

static void take_from_loop(Interpreter *it, const Node *node, const Node *loop)
{
    assert(loop);
    const Room *room = &place_of(it, loop)->results[loop_position(node)];
    set_result(it, node, room->data, room->bytes);
}

static void run_branch(Interpreter *it, const Node *branch)
{
    bool holds = tensor_integer(&place_of(it, branch->in[BRANCH_CONDITION])->value, 0);
    const Node *side = branch->in[holds ? BRANCH_IF_TRUE : BRANCH_IF_FALSE];
    place_of(it, branch)->side = side;
    run_scope(it, side);
}

static void take_from_branch(Interpreter *it, const Node *node)
{
    const Node *side = place_of(it, node->in[0])->side;
    room_put(it->graph->cx, &place_of(it, node)->room, 0,
             &place_of(it, side->in[branch_position(node)])->value);
    settle_result(it, node);
}

/* `end` binds the scope that the node lies in, if any. */
static void run_node(Interpreter *it, const Node *node, const Node *end)
{
    const Operator *op = node->op;
    if (op == &op_loop)
        run_loop(it, node);
    else if (op == &op_carried || op == &op_loop_result)
        take_from_loop(it, node, op == &op_carried ? end : node->in[0]);
    else if (op == &op_branch)
        run_branch(it, node);
    else if (op == &op_branch_result)
        take_from_branch(it, node);
    else if (op == &op_learn)
        run_sizes_learn(&it->sizes, node, tensor_integer(&place_of(it, node->in[0])->value, 0));
    else if (op == &op_sizes)
        list_sizes(it, node);
    else if (op == &op_constant)
        settle_result(it, node);
    else if (op == &op_iota)
        count_up(it, node);
    else if (op->element || op->fill)
        compute(it, node);
    place_of(it, node)->run = it->run;
}

static void run_nodes(Interpreter *it, const Scope *scope, int first, int last)
{
    Node *const *nodes = it->graph->nodes.items;
    for (int id = first; id < last; id++)
        if (nodes[id]->scope == scope && !is_settled(nodes[id]))
            run_node(it, nodes[id], scope ? nodes[last] : NULL);
}

/* The whole graph */

static void prepare_place(Interpreter *it, const Node *node)
{
    Context *cx = it->graph->cx;
    Place *place = place_of(it, node);
    place->task.node = node;
    for (int i = 0; i < node->input_count && !place->delegated; i++)
        if (is_settled(node->in[i]))
            place_of(it, node->in[i])->value = tensor_plain(cx, &place_of(it, node->in[i])->value);
    if (is_settled(node)) {
        place->value = place->is_edge ? tensor_plain(cx, constant_of(node)) : *constant_of(node);
        return;
    }
    if (!type_varies(node->type) && !place->last_reader)
        settle_result(it, node);
    if (node->op->macs)
        place->task.packed = duplicate(cx, &(Packed){.cx = cx}, sizeof(Packed));
    if (node->op == &op_loop)
        place->results = NEW_ARRAY(cx, Room, node->input_count);
    if (!node->varies && !it->reuses_memory && (node->op->element || node->op->fill))
        prepare_work(cx, it, &place->task);
}

static void copy_nodes(Interpreter *it)
{
    static Rule *const rules[] = {spell_out, NULL};
    const bool *live = graph_find_live(it->source);
    it->graph->rules = rules;
    for (int i = 0; i < it->source->requirements.count; i++)
        graph_require(it->graph, it->source->requirements.items[i]);
    for (int id = 0; id < it->source->nodes.count; id++) {
        const Node *node = it->source->nodes.items[id];
        Node **in = NEW_ARRAY(it->graph->cx, Node *, node->input_count);
        for (int i = 0; i < node->input_count; i++)
            in[i] = it->copies[node->in[i]->id];
        it->graph->origin = node->origin;
        it->copies[id] = live[id] ? graph_add_like(it->graph, node, in) : NULL;
    }
    it->graph->inputs = it->source->inputs; /* for their types and origins */
}

static bool computes(const Node *node)
{
    return node->op->kind != KIND_LEAF && node->op->kind != KIND_CONTROL &&
           (node->op->element || node->op->fill);
}

static void mark_edges(const Interpreter *it)
{
    const Graph *source = it->source, *graph = it->graph;
    for (int i = 0; i < source->outputs.count; i++)
        place_of(it, it->copies[source->outputs.items[i].node->id])->is_edge = true;
    for (int i = 0; i < source->states.count; i++) {
        place_of(it, it->copies[source->states.items[i].next->id])->is_edge = true;
        place_of(it, it->copies[source->states.items[i].initial->id])->is_edge = true;
    }
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        place_of(it, node)->is_edge |= !it->reuses_memory;
        for (int i = 0; i < node->input_count && !computes(node); i++)
            place_of(it, node->in[i])->is_edge = true;
    }
}

/* A reader in another scope may run many times, or never. */
static void find_last_readers(const Interpreter *it)
{
    Node *const *nodes = it->graph->nodes.items;
    for (int id = 0; id < it->graph->nodes.count; id++)
        for (int i = 0; i < nodes[id]->input_count; i++) {
            const Node *input = nodes[id]->in[i];
            Place *place = place_of(it, input);
            bool lasts = place->is_edge || !computes(input) || input->scope != nodes[id]->scope;
            place->is_edge |= lasts && computes(input);
            place->last_reader = lasts ? NULL : nodes[id];
        }
}

static void find_delegated(const Interpreter *it)
{
    for (int id = 0; id < it->source->nodes.count && it->delegate.takes; id++) {
        const Node *node = it->source->nodes.items[id], *copy = it->copies[id];
        if (copy && copy->op == node->op && it->delegate.takes(it->delegate.owner, node))
            place_of(it, copy)->delegated = node;
    }
}

static Interpreter *begin(const Graph *graph, bool reuses_memory, Delegate delegate)
{
    Context *cx = graph->cx;
    Interpreter *it = NEW(cx, Interpreter);
    *it = (Interpreter){graph, graph_new(cx), .copies = NEW_ARRAY(cx, Node *, graph->nodes.count),
                        .delegate = delegate, .reuses_memory = reuses_memory};
    copy_nodes(it);
    it->places = NEW_ARRAY(cx, Place, it->graph->nodes.count);
    mark_edges(it);
    find_last_readers(it);
    find_delegated(it);
    for (int id = 0; id < it->graph->nodes.count; id++)
        prepare_place(it, it->graph->nodes.items[id]);
    it->next_states = NEW_ARRAY(cx, Room, graph->states.count);
    it->sizes = run_sizes_new(it->graph);
    return it;
}

Interpreter *interpreter_new(const Graph *graph)
{
    return begin(graph, false, (Delegate){0});
}

Interpreter *interpreter_for_outputs(const Graph *graph, Delegate delegate)
{
    return begin(graph, true, delegate);
}

/* A node in a side is computed when its branch is, so this may go further. */
static void run_through(Interpreter *it, const Node *copy)
{
    const Scope *outermost = copy->scope;
    while (outermost && outermost->parent)
        outermost = outermost->parent;
    int last = copy->id;
    for (Node *const *nodes = it->graph->nodes.items; outermost; last++)
        if (nodes[last]->op == &op_branch && (nodes[last]->in[BRANCH_IF_TRUE]->binds == outermost ||
                                              nodes[last]->in[BRANCH_IF_FALSE]->binds == outermost))
            break;
    if (it->done > last)
        return;
    run_sizes_restore(&it->sizes);
    run_nodes(it, NULL, it->done, last + 1);
    it->done = last + 1;
}

void interpreter_finish(Interpreter *it)
{
    run_sizes_restore(&it->sizes);
    run_nodes(it, NULL, it->done, it->graph->nodes.count);
    it->done = it->graph->nodes.count;
}

void interpreter_start(Interpreter *it, const Tensor *inputs, bool keep_states)
{
    const Graph *source = it->source;
    for (int i = 0; i < source->states.count; i++) {
        const State *state = &source->states.items[i];
        const Node *next = it->copies[(keep_states ? state->next : state->initial)->id];
        if (keep_states)
            run_through(it, next);
        room_put(source->cx, &it->next_states[i], 0, &place_of(it, next)->value);
    }
    for (int i = 0; i < source->states.count; i++)
        set_result(it, it->copies[source->states.items[i].node->id], it->next_states[i].data,
                   it->next_states[i].bytes);
    run_sizes_give(&it->sizes, inputs);
    for (int i = 0; i < source->inputs.count; i++)
        set_result(it, it->copies[source->inputs.items[i].node->id], inputs[i].data,
                   type_bytes(inputs[i].type));
    it->done = 0;
    it->run++;
}

Tensor interpreter_value(Interpreter *it, const Node *node)
{
    const Node *copy = it->copies[node->id];
    Place *place = place_of(it, copy);
    run_through(it, copy);
    if (!is_settled(copy))
        return place->run == it->run ? place->value : tensor_view(TYPE(copy->type.dtype, 0), NULL);
    /* It became a constant once it was spelled out. */
    room_put(it->graph->cx, &place->room, 0, &place->value);
    return tensor_view(copy->type, place->room.data);
}
