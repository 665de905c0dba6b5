#include "pass/interpret/interpret.h"

#include <string.h>

#include "graph/fold.h"
#include "graph/leaf.h"
#include "graph/lower.h"
#include "loop/evaluate.h"
#include "op/loop.h"
#include "pass/interpret/shortcuts.h"

struct Interpreter {
    const Graph *source;
    Graph *graph;   /* the source, with its composites spelled out */
    Node **copies;  /* by the source's ids */
    Tensor *values; /* this and `tasks` are by the ids of `graph` */
    Task *tasks;
    void **next_states;
    int done; /* nodes that this run has passed */
};

static void copy_value(void *to, const Tensor *from)
{
    size_t size = dtype_size(from->type.dtype);
    if (layout_is_dense(NULL, from->layout, from->type)) {
        memmove(to, (const char *)from->data + from->layout.offset * (int64_t)size,
                (size_t)type_bytes(from->type));
        return;
    }
    for (int64_t i = 0, count = type_count(from->type); i < count; i++)
        value_store(from->type.dtype, (char *)to + i * size, tensor_value(from, i));
}

static void *allocate_for(Context *cx, const Node *node, int64_t copies)
{
    return allocate(cx, (size_t)copies, (size_t)type_bytes(node->type));
}

/* Definitions */

static const Buffer *find_value(void *owner, const Node *node)
{
    const Interpreter *it = owner;
    return node->op == &op_iota ? NULL : buffer_over(it->graph->cx, &it->values[node->id]);
}

typedef struct {
    Context *cx;
    Block program;
} Definition;

static void run_definition(const Task *task)
{
    const Definition *definition = task->details;
    const char *failure = evaluate_block(&definition->program);
    if (failure)
        fail_at(definition->cx, task->node->origin, "for one of the samples, %s", failure);
}

static void use_definition(Interpreter *it, Task *task)
{
    Context *cx = it->graph->cx;
    Lowering *lw = lowering_new(cx, find_value, it);
    lower_node(lw, task->node, buffer_over(cx, &it->values[task->node->id]));
    Definition definition = {cx, lowering_finish(lw)};
    task->details = duplicate(cx, &definition, sizeof definition);
    task->run = run_definition;
}

/* Loops. The details of a loop's task are the places of its results. */

static void prepare_loop(Context *cx, Task *task)
{
    const Node *loop = task->node;
    int carried = loop_shape(loop)->carried_count;
    int count = carried + loop_shape(loop)->stacked_count;
    void **results = NEW_ARRAY(cx, void *, count);
    for (int i = 0; i < count; i++)
        results[i] =
            allocate_for(cx, loop->in[1 + carried + i], i < carried ? 1 : loop->binds->trips);
    task->details = (void *)results;
}

static void run_nodes(Interpreter *it, const Scope *scope, int first, int last);

static void run_loop(Interpreter *it, const Task *task)
{
    const Node *loop = task->node;
    const LoopShape *shape = loop_shape(loop);
    Node *const *carried = loop->in + 1;
    const Tensor *made = task->in + 1 + shape->carried_count;
    char *const *results = task->details;
    for (int i = 0; i < shape->carried_count; i++)
        copy_value(results[i], &it->values[carried[i]->in[0]->id]);
    for (int32_t trip = 0; trip < loop->binds->trips; trip++) {
        if (shape->condition >= 0 && !results[shape->condition][0])
            break;
        memcpy(it->tasks[loop->in[0]->id].result, &trip, sizeof trip);
        for (int i = 0; i < shape->carried_count; i++)
            memcpy(it->tasks[carried[i]->id].result, results[i],
                   (size_t)type_bytes(carried[i]->type));
        run_nodes(it, loop->binds, 0, loop->id);
        for (int i = 0; i < shape->carried_count + shape->stacked_count; i++) {
            int64_t place = i < shape->carried_count ? 0 : trip;
            copy_value(results[i] + place * type_bytes(made[i].type), &made[i]);
        }
    }
}

static void run_nodes(Interpreter *it, const Scope *scope, int first, int last)
{
    for (const Task *task = it->tasks + first; task < it->tasks + last; task++) {
        if (task->node->scope != scope)
            continue;
        if (task->node->op == &op_loop)
            run_loop(it, task);
        else if (task->run)
            task->run(task);
    }
}

/* The whole graph */

static void *place_of(Interpreter *it, const Node *node)
{
    if (node->op == &op_loop_result)
        return ((void **)it->tasks[node->in[0]->id].details)[loop_position(node)];
    return constant_of(node) ? NULL : allocate_for(it->graph->cx, node, 1);
}

static void prepare_task(Interpreter *it, const Node *node)
{
    Context *cx = it->graph->cx;
    Tensor *in = NEW_ARRAY(cx, Tensor, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        in[i] = it->values[node->in[i]->id];
    Task *task = &it->tasks[node->id];
    *task = (Task){.node = node, .in = in, .result = place_of(it, node)};
    it->values[node->id] = constant_of(node) ? tensor_plain(cx, constant_of(node))
                                             : tensor_view(node->type, task->result);
    if (node->op == &op_loop)
        prepare_loop(cx, task);
    bool computes = node->op->element || node->op->fill;
    if (computes && !shortcut_rows(cx, task) && !shortcut_windows(cx, task))
        use_definition(it, task);
}

static void copy_nodes(Interpreter *it)
{
    static Rule *const rules[] = {spell_out, NULL};
    const bool *live = graph_find_live(it->source);
    it->graph->rules = rules;
    for (int id = 0; id < it->source->nodes.count; id++) {
        const Node *node = it->source->nodes.items[id];
        Node **in = NEW_ARRAY(it->graph->cx, Node *, node->input_count);
        for (int i = 0; i < node->input_count; i++)
            in[i] = it->copies[node->in[i]->id];
        it->graph->origin = node->origin;
        it->copies[id] = live[id] ? graph_add_like(it->graph, node, in) : NULL;
    }
}

Interpreter *interpreter_new(const Graph *graph)
{
    Context *cx = graph->cx;
    Interpreter *it = NEW(cx, Interpreter);
    *it = (Interpreter){graph, graph_new(cx), .copies = NEW_ARRAY(cx, Node *, graph->nodes.count)};
    copy_nodes(it);
    it->values = NEW_ARRAY(cx, Tensor, it->graph->nodes.count);
    it->tasks = NEW_ARRAY(cx, Task, it->graph->nodes.count);
    for (int id = 0; id < it->graph->nodes.count; id++)
        prepare_task(it, it->graph->nodes.items[id]);
    it->next_states = NEW_ARRAY(cx, void *, graph->states.count);
    for (int i = 0; i < graph->states.count; i++)
        it->next_states[i] = allocate_for(cx, graph->states.items[i].node, 1);
    return it;
}

static void run_through(Interpreter *it, const Node *copy)
{
    if (it->done > copy->id)
        return;
    run_nodes(it, NULL, it->done, copy->id + 1);
    it->done = copy->id + 1;
}

static void set_leaf(Interpreter *it, const Node *leaf, const void *data)
{
    memcpy(it->tasks[it->copies[leaf->id]->id].result, data, (size_t)type_bytes(leaf->type));
}

void interpreter_start(Interpreter *it, const void *const *inputs, bool keep_states)
{
    const Graph *source = it->source;
    for (int i = 0; i < source->states.count; i++) {
        const State *state = &source->states.items[i];
        const Node *next = it->copies[(keep_states ? state->next : state->initial)->id];
        if (keep_states)
            run_through(it, next);
        copy_value(it->next_states[i], &it->values[next->id]);
    }
    for (int i = 0; i < source->states.count; i++)
        set_leaf(it, source->states.items[i].node, it->next_states[i]);
    for (int i = 0; i < source->inputs.count; i++)
        set_leaf(it, source->inputs.items[i].node, inputs[i]);
    it->done = 0;
}

void *interpreter_value(Interpreter *it, const Node *node)
{
    const Node *copy = it->copies[node->id];
    run_through(it, copy);
    if (it->tasks[copy->id].result)
        return it->tasks[copy->id].result;
    /* It became a constant once it was spelled out. */
    it->tasks[copy->id].result = allocate_for(it->graph->cx, copy, 1);
    copy_value(it->tasks[copy->id].result, &it->values[copy->id]);
    return it->tasks[copy->id].result;
}
