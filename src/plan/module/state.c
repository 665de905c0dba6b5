#include "plan/module/state.h"

#include "graph/carried.h"
#include "graph/leaf.h"
#include "graph/replaceable.h"
#include "op/append.h"
#include "op/checked.h"
#include "op/gather.h"
#include "op/script.h"
#include "plan/module/carried.h"

static bool may_write_early(const PlanOptions *options)
{
    return options->reuse_memory && options->target->chains != CHAIN_NEVER;
}

/* The id of the last node at which a run may fail, or -1. */
static int last_failure(const Planner *planner)
{
    int id = planner->graph->nodes.count - 1;
    for (; id >= 0; id--) {
        const Operator *op = planner->graph->nodes.items[id]->op;
        if (planner->fused[id].role != ROLE_DEAD &&
            (op == &op_checked || op == &op_script || op->kind == KIND_CONTROL))
            break;
    }
    return id;
}

/* A cache of fixed size has its new rows scattered into it. That needs no copy if nothing else
 * reads the old rows, and the run can no longer fail. */
static void scatter_in_place(Planner *planner)
{
    const Graph *graph = planner->graph;
    if (!graph->states.count || !may_write_early(planner->options))
        return;
    const Uses *uses = graph_find_uses(graph);
    int safe_after = last_failure(planner);
    for (int i = 0; i < graph->states.count; i++) {
        const Node *state = graph->states.items[i].node, *next = graph->states.items[i].next;
        if (carried_of(state) && next->op == &op_scatter && next->in[0] == state &&
            only_user(uses, state) && next->id > safe_after)
            planner->locations[next->id] = planner_locate(planner, state);
    }
}

bool state_is_updated_by(Planner *planner, const Node *node)
{
    return appends_in_place(node) ||
           (node->op == &op_scatter && node->in[0]->op == &op_state &&
            planner->locations[node->id].storage == planner_locate(planner, node->in[0]).storage);
}

/* Floats that start at zero do so in every training. Integers may start at their zero point. */
static bool starts_from_weights(const Context *cx, const Node *initial)
{
    return constant_is_replaceable(cx, initial) &&
           !(dtype_is_float(initial->type.dtype) && constant_equals(initial, 0));
}

/* A reset has no weights, so it only notes that the next run must fetch the first values. */
static void place_fresh_flag(Planner *planner)
{
    static const int32_t is_fresh = 1;
    Storage *flag = planner_storage(planner, SPACE_STATE, DTYPE_INT32, sizeof is_fresh);
    flag->key = FRESH_KEY;
    flag->data = &is_fresh;
    flag->stays_in_code = true;
}

void states_place(Planner *planner)
{
    bool fetches = false;
    for (int i = 0; i < planner->graph->states.count; i++) {
        const State *state = &planner->graph->states.items[i];
        Storage *storage = planner_locate(planner, state->node).storage;
        storage->space = SPACE_STATE;
        storage->key = state->key;
        storage->carried = carried_of(state->node);
        if (!storage->carried || !storage->carried->starts_empty)
            storage->data = tensor_bytes(planner->cx, constant_of(state->initial));
        storage->stays_in_code = !starts_from_weights(planner->cx, state->initial);
        fetches |= storage_has_data(storage) && !storage->stays_in_code;
    }
    if (fetches)
        place_fresh_flag(planner);
    scatter_in_place(planner);
}

typedef struct {
    int count; /* as an argument, an output or a next value */
    int last;  /* the last step that has it as an argument */
    bool in_loop;
} Mentions;

static Mentions *find_mentions(Planner *planner, Node *const *next)
{
    const Plan *plan = planner->plan;
    Mentions *mentions = NEW_ARRAY(planner->cx, Mentions, plan->storages.count);
    for (int step = 0, depth = 0; step < plan->steps.count; step++) {
        StepKind kind = plan->steps.items[step].kind;
        depth += (kind == STEP_LOOP_BEGIN) - (kind == STEP_LOOP_END);
        const Layer *layer = plan_step_layer(plan, step);
        for (int i = 0; layer && i < layer->arguments.count; i++) {
            Mentions *own = &mentions[layer->arguments.items[i].storage->id];
            *own = (Mentions){own->count + 1, step, depth > 0};
        }
    }
    for (int i = 0; i < plan->outputs.count; i++)
        mentions[plan->outputs.items[i].storage->id].count++;
    /* A state that another is copied from is read at the very end. */
    for (int i = 0; i < planner->graph->states.count; i++) {
        const Storage *storage = planner->locations[next[i]->id].storage;
        if (!storage)
            continue;
        mentions[storage->id].count++;
        if (storage->space == SPACE_STATE)
            mentions[storage->id].last = plan->steps.count;
    }
    return mentions;
}

static bool redirect(Layer *layer, Storage *state)
{
    Argument *result = &layer->arguments.items[layer->arguments.count - 1];
    int operand = -1;
    if (!result->written || result->storage->space != SPACE_ARENA || result->storage->input >= 0 ||
        result->storage->bytes != state->bytes || result->bytes != state->bytes)
        return false;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (argument->storage != state)
            continue;
        if (!argument->aligned || argument->bytes != state->bytes || operand >= 0)
            return false;
        operand = i;
    }
    result->storage = state;
    layer->overwritable = operand;
    return true;
}

void states_write_in_place(Planner *planner, Node *const *holders, Node **next)
{
    for (int i = 0; i < planner->graph->states.count; i++)
        if (state_is_updated_by(planner, next[i]) && next[i]->in[0] == holders[i])
            next[i] = holders[i];
    if (!may_write_early(planner->options) || planner->plan->varies)
        return;
    const Mentions *mentions = find_mentions(planner, next);
    /* A run that fails must leave the state as it was. */
    const Storage *failure = planner->plan->failure;
    int last_check = failure ? mentions[failure->id].last : -1;
    for (int i = 0; i < planner->graph->states.count; i++) {
        if (constant_of(next[i]) || next[i] == holders[i])
            continue;
        Storage *state = planner_locate(planner, holders[i]).storage;
        const Storage *value = planner_locate(planner, next[i]).storage;
        Mentions of_value = mentions[value->id];
        if (of_value.count != 2 || of_value.in_loop || mentions[state->id].last > of_value.last ||
            last_check >= of_value.last)
            continue;
        Layer *writer = plan_step_layer(planner->plan, of_value.last);
        if (writer && layer_result_argument(writer)->storage == value && redirect(writer, state))
            next[i] = holders[i];
    }
}
