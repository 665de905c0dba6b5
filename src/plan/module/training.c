#include "plan/module/training.h"

PlanTraining *training_begin(Planner *planner)
{
    const Graph *graph = planner->graph;
    PlanTraining *training = NEW(planner->cx, PlanTraining);
    training->about = graph->training;
    Bytes bytes = graph->training->checkpoint_head;
    Storage *head = planner_storage(planner, SPACE_CONSTANT, DTYPE_UINT8, (int64_t)bytes.size);
    head->data = bytes.data;
    head->role = "checkpoint_head";
    training->checkpoint_head = head;
    for (int i = 0; i < graph->states.count; i++)
        list_push(planner->cx, &training->states,
                  planner_locate(planner, graph->states.items[i].node).storage);
    return training;
}

static Slot take_last(Slots *slots)
{
    Slot slot = slots->items[--slots->count];
    slot.storage->input = slot.storage->output = -1;
    return slot;
}

static bool writes_any(const Layer *layer, const bool *needed)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (layer->arguments.items[i].written && needed[layer->arguments.items[i].storage->id])
            return true;
    return false;
}

/* A run is its checks and what the model's outputs need. Loops are never differentiated, so they
 * are part of it.
 */
static void mark_training_layers(Context *cx, Plan *plan)
{
    bool *needed = NEW_ARRAY(cx, bool, plan->storages.count);
    for (int i = 0; i < plan->outputs.count; i++)
        needed[plan->outputs.items[i].storage->id] = true;
    for (int step = plan->steps.count - 1, depth = 0; step >= 0; step--) {
        StepKind kind = plan->steps.items[step].kind;
        depth += (kind == STEP_LOOP_END) - (kind == STEP_LOOP_BEGIN);
        Layer *layer = plan_step_layer(plan, step);
        if (!layer)
            continue;
        layer->trains = !depth && !layer->check_count && !writes_any(layer, needed);
        for (int i = 0; !layer->trains && i < layer->arguments.count; i++)
            needed[layer->arguments.items[i].storage->id] = true;
    }
}

void training_finish(Planner *planner, PlanTraining *training)
{
    Plan *plan = planner->plan;
    training->rate = take_last(&plan->inputs);
    training->label = take_last(&plan->inputs);
    training->loss = take_last(&plan->outputs);
    plan->training = training;
    mark_training_layers(planner->cx, plan);
}

int64_t training_checkpoint_bytes(const PlanTraining *training)
{
    int64_t bytes = training->checkpoint_head->bytes + (int64_t)sizeof(uint32_t);
    for (int i = 0; i < training->states.count; i++)
        bytes += training->states.items[i]->bytes;
    return bytes;
}
