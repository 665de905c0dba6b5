#include "plan/memory/lifetime.h"

#include "base/integer.h"

void lifetime_touch(Lifetime *lifetime, int time)
{
    lifetime->first = (int)smaller(lifetime->first, time);
    lifetime->last = (int)larger(lifetime->last, time);
}

static void stretch(Lifetime *lifetime, int begin, int end)
{
    if (lifetime->first < begin || lifetime->last > end) {
        lifetime_touch(lifetime, begin);
        lifetime_touch(lifetime, end);
    }
}

/* A value that crosses either end of a loop must survive all of its trips. */
static void stretch_over_loop(const Plan *plan, Lifetime *lifetimes, int begin, int end)
{
    for (int time = begin; time <= end; time++) {
        const Layer *layer = plan_step_layer(plan, time - 1);
        for (int i = 0; layer && i < layer->arguments.count; i++)
            stretch(&lifetimes[layer->arguments.items[i].storage->id], begin, end);
        const Argument *scalar = step_scalar(&plan->steps.items[time - 1]);
        if (scalar)
            stretch(&lifetimes[scalar->storage->id], begin, end);
    }
}

static void touch_step(const Plan *plan, Lifetime *lifetimes, const Step *step, int time)
{
    if (step_scalar(step))
        lifetime_touch(&lifetimes[step_scalar(step)->storage->id], time);
    if (step->loop)
        lifetime_touch(&lifetimes[step->loop->counter->id], time);
    if (step->loop && step->loop->condition)
        lifetime_touch(&lifetimes[step->loop->condition->id], time);
    if (step->kind != STEP_LAYER)
        return;
    const Layer *layer = plan->layers.items[step->layer];
    for (int i = 0; i < layer->arguments.count; i++)
        lifetime_touch(&lifetimes[layer->arguments.items[i].storage->id], time);
}

Lifetime *lifetimes_find(Context *cx, const Plan *plan)
{
    int end = plan->steps.count + 1;
    Lifetime *lifetimes = NEW_ARRAY(cx, Lifetime, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        Storage *storage = plan->storages.items[id];
        lifetimes[id] =
            (Lifetime){storage, end + 1, -1, .bytes = round_up(storage->bytes, plan->alignment)};
        if (storage->input >= 0 || storage->output >= 0)
            lifetime_touch(&lifetimes[id], storage->input >= 0 ? 0 : end);
    }
    if (plan->failure) {
        lifetime_touch(&lifetimes[plan->failure->id], 0);
        lifetime_touch(&lifetimes[plan->failure->id], end);
    }
    for (int time = 1; time < end; time++)
        touch_step(plan, lifetimes, &plan->steps.items[time - 1], time);

    int begins[MAX_NESTING] = {0};
    for (int time = 1, depth = 0; time < end; time++) {
        if (plan->steps.items[time - 1].kind == STEP_LOOP_BEGIN)
            begins[depth++] = time;
        else if (plan->steps.items[time - 1].kind == STEP_LOOP_END && depth)
            stretch_over_loop(plan, lifetimes, begins[--depth], time);
    }
    return lifetimes;
}

bool lifetime_is_in_arena(const Lifetime *lifetime)
{
    return lifetime->storage->space == SPACE_ARENA && lifetime->last >= 0;
}

static bool is_whole_and_alone(const Layer *layer, const Argument *argument)
{
    for (int i = 0; i < layer->arguments.count; i++)
        if (&layer->arguments.items[i] != argument &&
            layer->arguments.items[i].storage == argument->storage)
            return false;
    return argument->storage->space == SPACE_ARENA &&
           argument->storage->bytes == type_bytes(layer->type) &&
           argument->bytes == argument->storage->bytes;
}

Lifetime *lifetime_to_overwrite(Lifetime *lifetimes, const Layer *layer, int time)
{
    if (layer->overwritable < 0)
        return NULL;
    const Argument *operand = &layer->arguments.items[layer->overwritable];
    const Argument *result = layer_result_argument(layer);
    Lifetime *dying = &lifetimes[operand->storage->id];
    bool fits = dying->last == time && lifetimes[result->storage->id].first == time &&
                is_whole_and_alone(layer, operand) && is_whole_and_alone(layer, result);
    return fits ? dying : NULL;
}
