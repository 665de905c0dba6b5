/* WHILE. Its subgraphs are translated twice. The first time is a trial, whose nodes nothing uses:
 * it shows which values count the trips, whether that count alone ends the loop, and which values
 * only collect a row on each trip. */
#include "op/loop.h"

#include "graph/varying.h"
#include "import/control.h"
#include "import/tflite/rows.h"
#include "import/tflite/variable.h"

enum { CONDITION_FIELD, BODY_FIELD, MAX_CONDITION_DEPTH = 8 };

typedef enum { ROLE_CARRIED, ROLE_FIXED, ROLE_COUNTER, ROLE_COLLECTED } Role;

typedef struct {
    Role role;
    Node *carried;
    CarriedRoom room;
    int64_t start, stride; /* of a counter */
    int stack;             /* of collected rows */
} Slot;

/* A loop makes at most `trips`, or exactly that many. */
typedef struct {
    Size trips;
    bool exact;
} Bound;

typedef struct {
    Step *step;
    Translation *translation;
    const Subgraph *condition, *body;
    int count;
    const Binding *initial;
    Slot *slots;
    Bound bound;
    bool *assigns; /* by variable */
    int variable_count;
} While;

static Node *test(const While *w, const Binding *values)
{
    Node *result = subgraph_translate(w->translation, w->condition, values, w->count)[0].node;
    if (!result || result->type.dtype != DTYPE_BOOL || type_count(result->type) != 1)
        graph_fail(w->step->g, "its condition is not one bool");
    return result;
}

static Binding *advance(const While *w, const Binding *values)
{
    Binding *next = subgraph_translate(w->translation, w->body, values, w->count);
    for (int i = 0; i < w->count; i++)
        if (next[i].variable != values[i].variable)
            step_refuse_option(w->step, "choosing a variable at run time");
    return next;
}

static Binding *copy_initial(const While *w)
{
    return duplicate(w->step->g->cx, w->initial, (size_t)w->count * sizeof *w->initial);
}

/* The trial */

static void find_counter(Slot *slot, const Node *initial, const Node *next)
{
    if (initial->type.dtype != DTYPE_INT32 || type_count(initial->type) != 1 ||
        !constant_of(initial) || !map_is(next, SCALAR_ADD) ||
        !type_equal(next->type, initial->type))
        return;
    for (int i = 0; i < 2; i++)
        if (next->in[i] == slot->carried && constant_of(next->in[1 - i])) {
            slot->role = ROLE_COUNTER;
            slot->start = tensor_integer(constant_of(initial), 0);
            slot->stride = tensor_integer(constant_of(next->in[1 - i]), 0);
        }
}

static const Slot *counter_of(const While *w, const Node *node)
{
    for (int i = 0; i < w->count; i++)
        if (w->slots[i].role == ROLE_COUNTER && w->slots[i].carried == node)
            return &w->slots[i];
    return NULL;
}

static bool follows_from_sizes(const Node *scalar, Size *size)
{
    if (constant_of(scalar))
        *size = tensor_integer(constant_of(scalar), 0);
    else if (sizes_of(scalar))
        *size = sizes_of(scalar)[0];
    return constant_of(scalar) || sizes_of(scalar);
}

static Bound find_bound(const While *w, const Node *condition, int depth)
{
    Context *cx = w->step->g->cx;
    const Bound unknown = {LOOP_UNBOUNDED, false};
    if (map_is(condition, SCALAR_AND) && depth < MAX_CONDITION_DEPTH) {
        Bound a = find_bound(w, condition->in[0], depth + 1);
        Bound b = find_bound(w, condition->in[1], depth + 1);
        return (Bound){size_minimum(cx, a.trips, b.trips), a.exact && b.exact};
    }
    bool inclusive = map_is(condition, SCALAR_LESS_EQUAL);
    if (!inclusive && !map_is(condition, SCALAR_LESS))
        return unknown;
    const Slot *counter = counter_of(w, condition->in[0]);
    Size limit = 0;
    if (!counter || counter->stride < 1 || !follows_from_sizes(condition->in[1], &limit))
        return unknown;
    Size distance = size_add(cx, limit, inclusive - counter->start);
    Size trips = size_maximum(cx, size_divide_up(cx, distance, counter->stride), 0);
    int64_t most = size_bound(trips);
    bool wraps = counter->start + most * counter->stride > INT32_MAX || most >= LOOP_UNBOUNDED;
    return wraps ? unknown : (Bound){trips, true};
}

/* By nodes, by the next trip and by variables. */
static int count_uses(const While *w, const Node *node, const Binding *next)
{
    const Graph *g = w->step->g;
    int uses = 0;
    for (int id = node->id + 1; id < g->nodes.count; id++)
        for (int i = 0; i < g->nodes.items[id]->input_count; i++)
            uses += g->nodes.items[id]->in[i] == node;
    for (int i = 0; i < w->count; i++)
        uses += next[i].node == node;
    for (int i = 0; i < w->translation->variables.count; i++)
        uses += w->translation->variables.items[i]->value == node;
    return uses;
}

/* Whether trip i writes row i of a value, every row is written, and no trip reads any. */
static bool only_collects(const While *w, int position, const Binding *next)
{
    const Node *carried = w->slots[position].carried, *result = next[position].node;
    const RowWrite *write = rows_written(w->translation, result);
    if (!write || write->whole != carried || write->rows->type.dims[0] != 1 ||
        carried->type.dims[0] != w->bound.trips)
        return false;
    const Slot *counter = counter_of(w, write->position);
    return counter && counter->start == 0 && counter->stride == 1 &&
           count_uses(w, carried, next) == 1 && count_uses(w, result, next) == 1;
}

static void settle_roles(While *w, const Node *condition, const Binding *next)
{
    for (int i = 0; i < w->count; i++)
        if (w->slots[i].role == ROLE_CARRIED)
            find_counter(&w->slots[i], w->initial[i].node, next[i].node);
    w->bound = find_bound(w, condition, 0);
    for (int i = 0; i < w->count; i++) {
        Slot *slot = &w->slots[i];
        if (!w->bound.exact && slot->role == ROLE_COUNTER)
            slot->role = ROLE_CARRIED;
        else if (w->bound.exact && slot->role == ROLE_CARRIED && only_collects(w, i, next))
            slot->role = ROLE_COLLECTED;
    }
}

static void try_loop(While *w)
{
    Translation *translation = w->translation;
    Snapshot before = variables_save(translation);
    Loop *loop = loop_begin_conditional(w->step->g, LOOP_UNBOUNDED);
    Binding *values = copy_initial(w);
    for (int i = 0; i < w->count; i++) {
        if (!values[i].node || model_index(w->body->inputs, i) == model_index(w->body->outputs, i))
            w->slots[i].role = ROLE_FIXED;
        else
            values[i].node = w->slots[i].carried = loop_carry(loop, values[i].node);
    }
    for (int i = 0; i < before.count; i++)
        if (before.values[i])
            translation->variables.items[i]->value = loop_carry(loop, before.values[i]);
    Snapshot given = variables_save(translation);

    const Node *condition = test(w, values);
    Node *outer = guard_enter(w->step->g, build_integer(w->step->g, DTYPE_BOOL, false));
    settle_roles(w, condition, advance(w, values));
    guard_leave(w->step->g, outer);
    w->variable_count = translation->variables.count;
    w->assigns = NEW_ARRAY(w->step->g->cx, bool, w->variable_count);
    for (int i = 0; i < w->variable_count; i++)
        w->assigns[i] =
            translation->variables.items[i]->value != variables_saved(translation, given, i);
    loop_abandon(loop);
    variables_restore(translation, before);
}

/* The loop itself */

static Node *counter_value(Graph *g, const Slot *slot, Node *trips, Type type)
{
    if (slot->stride != 1)
        trips = build_with(g, SCALAR_MULTIPLY, trips, (double)slot->stride);
    if (slot->start != 0)
        trips = build_with(g, SCALAR_ADD, trips, (double)slot->start);
    return build_reshape(g, trips, type);
}

static Binding *begin_trip(const While *w, Loop *loop)
{
    Binding *values = copy_initial(w);
    for (int i = 0; i < w->count; i++) {
        Slot *slot = &w->slots[i];
        if (slot->role == ROLE_CARRIED)
            values[i].node = slot->carried =
                loop_carry_resized(loop, values[i].node, &slot->room.resizing);
        else if (slot->role == ROLE_COUNTER)
            values[i].node =
                counter_value(w->step->g, slot, loop_counter(loop), values[i].node->type);
    }
    return values;
}

static void end_trip(const While *w, Loop *loop, const Binding *next)
{
    for (int i = 0; i < w->count; i++) {
        Slot *slot = &w->slots[i];
        if (slot->role == ROLE_CARRIED) {
            loop_update(loop, slot->carried, next[i].node);
        } else if (slot->role == ROLE_COLLECTED) {
            Node *row = rows_written(w->translation, next[i].node)->rows;
            slot->stack = loop_stack(loop, build_squeeze(w->step->g, row, 1));
        }
    }
}

static Binding final_value(const While *w, Loop *loop, int position)
{
    Graph *g = w->step->g;
    const Slot *slot = &w->slots[position];
    Binding value = w->initial[position];
    switch (slot->role) {
    case ROLE_CARRIED:
        value.node = loop_final(loop, slot->carried);
        break;
    case ROLE_COUNTER:
        value.node =
            counter_value(g, slot, build_size(g, DTYPE_INT32, w->bound.trips), value.node->type);
        break;
    case ROLE_COLLECTED:
        value.node = loop_stacked(loop, slot->stack);
        break;
    case ROLE_FIXED:
        break;
    }
    return value;
}

static bool widen_sizes(While *w, const Binding *next)
{
    bool changed = false;
    for (int i = 0; i < w->count; i++)
        if (w->slots[i].role == ROLE_CARRIED)
            changed |= carried_room_widen(
                w->translation->import, &w->slots[i].room,
                (CarriedNodes){i, w->initial[i].node, w->slots[i].carried, next[i].node},
                size_bound(w->bound.trips));
    return changed;
}

/* False if the body shows that a carried value needs other bounds. */
static bool build_loop(While *w)
{
    Graph *g = w->step->g;
    Node *first_test = test(w, w->initial);
    Loop *loop =
        (w->bound.exact && !g->guard ? loop_begin : loop_begin_conditional)(g, w->bound.trips);
    Node *running = w->bound.exact ? NULL : loop_carry(loop, guard_and(g, first_test));
    Node **carried = NEW_ARRAY(g->cx, Node *, w->variable_count);
    for (int i = 0; i < w->variable_count; i++) {
        Variable *variable = w->translation->variables.items[i];
        if (w->assigns[i] && !variable->value)
            step_refuse_option(w->step, "a first value that is computed in a loop");
        if (w->assigns[i])
            variable->value = carried[i] = loop_carry(loop, variable->value);
    }
    Node *outer = guard_enter(g, first_test);
    Binding *next = advance(w, begin_trip(w, loop));
    if (widen_sizes(w, next)) {
        guard_leave(g, outer);
        loop_abandon(loop);
        return false;
    }
    end_trip(w, loop, next);
    Node *next_test = test(w, next);
    guard_leave(g, outer);
    if (running) {
        loop_update(loop, running, next_test);
        loop_while(loop, running);
    }
    for (int i = 0; i < w->variable_count; i++)
        if (carried[i])
            loop_update(loop, carried[i], w->translation->variables.items[i]->value);
    loop_end(loop);

    for (int i = 0; i < w->variable_count; i++)
        if (carried[i])
            w->translation->variables.items[i]->value = loop_final(loop, carried[i]);
    for (int i = 0; i < w->count; i++)
        step_bind_output(w->step, i, final_value(w, loop, i));
    return true;
}

static Node *convert_while(Step *step)
{
    While w = {.step = step, .translation = step->frame->translation};
    w.condition = model_callee(w.translation->model, step->source, CONDITION_FIELD);
    w.body = model_callee(w.translation->model, step->source, BODY_FIELD);
    w.count = step->source->inputs.count;
    if (w.body->outputs.count != w.count || w.condition->outputs.count != 1)
        graph_fail(step->g, "its subgraphs do not return what it carries, and one condition");
    w.initial = step_arguments(step, 0);
    w.slots = NEW_ARRAY(step->g->cx, Slot, w.count);
    try_loop(&w);
    Snapshot before = variables_save(w.translation);
    while (!build_loop(&w))
        variables_restore(w.translation, before);
    return NULL;
}

const Builtin tflite_loops[] = {
    {"WHILE", convert_while, 0, OPTIONS_WHILE, .any_size = true,
     .notes = "carried values may change their shape, but not their rank"},
    {0},
};
