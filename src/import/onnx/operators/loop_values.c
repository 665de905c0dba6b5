#include "import/onnx/operators/loop_values.h"

#include <string.h>

#include "base/integer.h"
#include "import/onnx/collection.h"
#include "import/onnx/form.h"
#include "import/trips.h"

/* A form that changes more often than this has items that grow without end. */
enum { MAX_SAMPLES = 12 };

typedef enum {
    ROLE_FIXED,     /* the body passes it on as it is */
    ROLE_COUNTER,   /* the body adds a constant */
    ROLE_COLLECTED, /* the body appends to it, and reads none of it */
    ROLE_CARRIED,
} Role;

struct LoopValue {
    Node *initial;
    Role role;
    bool may_count; /* it has not been tried as a counter yet */
    int64_t stride;
    Values samples; /* what its form was chosen for */
    Form form;
    CarriedRoom *rooms; /* by tensor of the form */

    /* In this attempt: */
    Node *given, *result;
    Values starts, now, next; /* its tensors */
    Watch *watch;
    Collection collection;
};

static bool is_identity_of(const Onnx__Node *node, const char *output)
{
    return strcmp(node->op_type, "Identity") == 0 && node->n_inputs == 1 && node->n_outputs == 1 &&
           strcmp(node->outputs[0], output) == 0;
}

/* Asked before the body is built, since a weight or a shape may have to be known for that. */
static bool looks_passed_on(const Onnx__Graph *body, size_t position)
{
    if (body->n_inputs <= 2 + position || body->n_outputs <= 1 + position)
        return false;
    const char *name = body->outputs[1 + position]->name;
    for (size_t i = body->n_nodes; i-- > 0;)
        if (is_identity_of(body->nodes[i], name))
            name = body->nodes[i]->inputs[0];
    return strcmp(name, body->inputs[2 + position]->name) == 0;
}

LoopValues loop_values_begin(Call *call, const Onnx__Graph *body)
{
    int count = (int)larger(call->input_count - 2, 0);
    LoopValues values = {call->frame->importer->import, call->g,
                         NEW_ARRAY(call->cx, LoopValue, count), .count = count};
    for (int i = 0; i < count; i++) {
        LoopValue *value = &values.items[i];
        *value = (LoopValue){call_input(call, 2 + i), .may_count = true};
        value->role = looks_passed_on(body, (size_t)i)    ? ROLE_FIXED
                      : value_as_sequence(value->initial) ? ROLE_COLLECTED
                                                          : ROLE_CARRIED;
        list_push(call->cx, &value->samples, value->initial);
    }
    return values;
}

void loop_values_prepare(LoopValues *values)
{
    Graph *g = values->g;
    for (LoopValue *value = values->items; value < values->items + values->count; value++) {
        if (value->role != ROLE_CARRIED)
            continue;
        value->form = form_for(g, value->samples);
        value->starts = form_take_apart(g, &value->form, value->initial);
        if (!value->rooms)
            value->rooms = NEW_ARRAY(g->cx, CarriedRoom, value->starts.count);
    }
}

static Node *carried_value(Graph *g, Loop *loop, LoopValue *value)
{
    value->now = (Values){0};
    for (int i = 0; i < value->starts.count; i++)
        list_push(g->cx, &value->now,
                  loop_carry_resized(loop, value->starts.items[i], &value->rooms[i].resizing));
    Node *const *tensors = value->now.items;
    return form_put_together(g, &value->form, &tensors);
}

static Node *watched_value(Context *cx, LoopValue *value)
{
    Sequence sequence = *value_as_sequence(value->initial);
    sequence.watch = value->watch = duplicate(cx, &(Watch){.outer = sequence.watch}, sizeof(Watch));
    return sequence_value(cx, sequence);
}

void loop_values_begin_trip(LoopValues *values, Loop *loop, Values *inputs)
{
    Graph *g = values->g;
    for (LoopValue *value = values->items; value < values->items + values->count; value++) {
        value->given = value->initial;
        if (value->role == ROLE_COUNTER)
            value->given = counter_after(g, value->initial, value->stride, loop_counter(loop));
        else if (value->role == ROLE_COLLECTED)
            value->given = watched_value(g->cx, value);
        else if (value->role == ROLE_CARRIED)
            value->given = carried_value(g, loop, value);
        list_push(g->cx, inputs, value->given);
    }
}

/* Revising */

static bool keeps_its_role(const LoopValue *value)
{
    const Sequence *result = value_as_sequence(value->result);
    switch (value->role) {
    case ROLE_FIXED:
        return value->result == value->given;
    case ROLE_COUNTER:
        return counter_stride(value->given, value->result) == value->stride;
    case ROLE_COLLECTED:
        return result && result->watch == value->watch && !value->watch->is_read;
    case ROLE_CARRIED:
        break;
    }
    return true;
}

static bool becomes_counter(LoopValue *value)
{
    if (!value->may_count || value_is_container(value->given) ||
        value_is_container(value->initial) || !type_equal(value->initial->type, value->given->type))
        return false;
    value->stride = counter_stride(value->given, value->result);
    value->may_count = value->stride == 0;
    value->role = value->stride ? ROLE_COUNTER : ROLE_CARRIED;
    return value->stride;
}

static bool needs_other_form(Graph *g, LoopValue *value)
{
    const Scope *body = g->open_scope;
    list_push(g->cx, &value->samples, value->result);
    g->open_scope = body->parent;
    Form form = form_for(g, value->samples);
    g->open_scope = body;
    if (form_equal(&form, &value->form)) {
        value->samples.count--;
        return false;
    }
    if (value->samples.count > MAX_SAMPLES)
        graph_fail(g,
                   "the items of a sequence grow with each trip, and nothing bounds them\n"
                   "  help: carry the item that grows as a value of its own, beside the sequence");
    value->rooms = NULL;
    return true;
}

bool loop_values_revise(LoopValues *values, Node *const *results)
{
    bool changed = false;
    for (int i = 0; i < values->count; i++) {
        LoopValue *value = &values->items[i];
        value->result = results[i];
        /* It takes over what another has collected so far. */
        const Sequence *sequence = value_as_sequence(results[i]);
        if (sequence && results[i] != value->initial &&
            (value->role != ROLE_COLLECTED || sequence->watch != value->watch))
            sequence_note_read(*sequence);
    }
    for (LoopValue *value = values->items; value < values->items + values->count; value++) {
        if (value->role == ROLE_CARRIED) {
            changed |= becomes_counter(value) || needs_other_form(values->g, value);
        } else if (!keeps_its_role(value)) {
            value->role = ROLE_CARRIED;
            changed = true;
        }
    }
    return changed;
}

static Sequence appended_to(const LoopValue *value)
{
    return sequence_tail(*value_as_sequence(value->result),
                         value_as_sequence(value->initial)->count);
}

bool loop_values_collect(const LoopValues *values)
{
    for (const LoopValue *value = values->items; value < values->items + values->count; value++)
        if (value->role == ROLE_COLLECTED && appended_to(value).count)
            return true;
    return false;
}

bool loop_values_widen(LoopValues *values, int64_t most_trips)
{
    for (const LoopValue *value = values->items; value < values->items + values->count; value++)
        if (value->role == ROLE_COUNTER)
            most_trips = smaller(most_trips, trips_until_out_of_range(values->g, value->given));
    bool changed = false;
    for (int position = 0; position < values->count; position++) {
        LoopValue *value = &values->items[position];
        if (value->role != ROLE_CARRIED)
            continue;
        value->next = form_take_apart(values->g, &value->form, value->result);
        for (int i = 0; i < value->next.count; i++)
            changed |= carried_room_widen(values->import, &value->rooms[i],
                                          (CarriedNodes){position, value->starts.items[i],
                                                         value->now.items[i], value->next.items[i]},
                                          most_trips);
    }
    return changed;
}

/* Finishing */

void loop_values_end_trip(LoopValues *values, Loop *loop, bool has_condition)
{
    Graph *g = values->g;
    for (LoopValue *value = values->items; value < values->items + values->count; value++) {
        if (value->role == ROLE_COLLECTED)
            value->collection = collection_stack(g, loop, appended_to(value));
        for (int i = 0; value->role == ROLE_CARRIED && i < value->now.count; i++)
            loop_update(loop, value->now.items[i], value->next.items[i]);
        if (value->role == ROLE_COUNTER && has_condition && !values->trips_made) {
            values->trips_made = loop_carry(loop, build_integer(g, DTYPE_INT32, 0));
            loop_update(loop, values->trips_made, build_with(g, SCALAR_ADD, loop_counter(loop), 1));
        }
    }
}

static Node *final_carried(Graph *g, Loop *loop, const LoopValue *value)
{
    Values finals = {0};
    for (int i = 0; i < value->now.count; i++)
        list_push(g->cx, &finals, loop_final(loop, value->now.items[i]));
    Node *const *tensors = finals.items;
    return form_put_together(g, &value->form, &tensors);
}

Values loop_values_final(const LoopValues *values, Loop *loop, Size trips)
{
    Graph *g = values->g;
    Node *made = values->trips_made ? loop_final(loop, values->trips_made)
                                    : build_size(g, DTYPE_INT32, trips);
    Values finals = {0};
    for (const LoopValue *value = values->items; value < values->items + values->count; value++) {
        Node *final = value->initial;
        if (value->role == ROLE_COUNTER)
            final = counter_after(g, final, value->stride, made);
        else if (value->role == ROLE_COLLECTED)
            final = sequence_value(
                g->cx, collection_finish(g, loop, &value->collection, *value_as_sequence(final)));
        else if (value->role == ROLE_CARRIED)
            final = final_carried(g, loop, value);
        list_push(g->cx, &finals, final);
    }
    return finals;
}
