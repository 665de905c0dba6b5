#include "plan/module/training.h"

static bool writes_any(const Layer *layer, const bool *needed)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (layer->arguments.items[i].written && needed[layer->arguments.items[i].storage->id])
            return true;
    return false;
}

/* By step: whether it is a check, or the plan's outputs need it. Loops are never differentiated, so
 * all of them stay. */
static const bool *find_needed_steps(Context *cx, const Plan *plan)
{
    bool *steps = NEW_ARRAY(cx, bool, plan->steps.count);
    bool *storages = NEW_ARRAY(cx, bool, plan->storages.count);
    for (int i = 0; i < plan->outputs.count; i++)
        storages[plan->outputs.items[i].storage->id] = true;
    for (int step = plan->steps.count - 1, depth = 0; step >= 0; step--) {
        StepKind kind = plan->steps.items[step].kind;
        depth += (kind == STEP_LOOP_END) - (kind == STEP_LOOP_BEGIN);
        const Layer *layer = plan_step_layer(plan, step);
        steps[step] = !layer || depth || layer->check_count || writes_any(layer, storages);
        for (int i = 0; layer && steps[step] && i < layer->arguments.count; i++)
            storages[layer->arguments.items[i].storage->id] = true;
    }
    return steps;
}

static Plan *inference_within(Context *cx, const Plan *whole)
{
    Plan *plan = duplicate(cx, whole, sizeof *whole);
    plan->inputs.count -= 2;
    plan->outputs.count -= 1;
    const bool *needed = find_needed_steps(cx, plan);
    plan->steps = (Steps){0};
    for (int step = 0; step < whole->steps.count; step++)
        if (needed[step])
            list_push(cx, &plan->steps, whole->steps.items[step]);
    return plan;
}

static const Storage *add_checkpoint_head(Context *cx, Plan *plan, Bytes bytes)
{
    Storage *head = NEW(cx, Storage);
    *head = (Storage){SPACE_CONSTANT, DTYPE_UINT8, (int64_t)bytes.size, .input = -1, .output = -1};
    head->data = bytes.data;
    head->role = "checkpoint_head";
    head->id = plan->storages.count;
    list_push(cx, &plan->storages, head);
    plan->constant_bytes += head->bytes;
    return head;
}

Module *training_module(Context *cx, const char *name, Plan *plan, const Training *about)
{
    TrainingStep *step = NEW(cx, TrainingStep);
    *step = (TrainingStep){.about = about, .plan = plan};
    step->checkpoint_head = add_checkpoint_head(cx, plan, about->checkpoint_head);
    for (int id = 0; id < plan->storages.count; id++)
        if (plan->storages.items[id]->space == SPACE_STATE)
            list_push(cx, &step->states, plan->storages.items[id]);
    Module *module = module_new(cx, name, inference_within(cx, plan));
    module->step = step;
    return module;
}

const TrainingStep *training_step(const Module *module)
{
    return module ? module->step : NULL;
}

bool training_is_step(const Module *module, const Plan *plan)
{
    return training_step(module) && module->step->plan == plan;
}

const Slot *training_label(const TrainingStep *step)
{
    return &step->plan->inputs.items[step->plan->inputs.count - 2];
}

int64_t training_checkpoint_bytes(const TrainingStep *step)
{
    int64_t bytes = step->checkpoint_head->bytes + (int64_t)sizeof(uint32_t);
    for (int i = 0; i < step->states.count; i++)
        bytes += step->states.items[i]->bytes;
    return bytes;
}
