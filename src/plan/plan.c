#include "plan/plan.h"

#include "base/integer.h"
#include "shapes/parts.h"

int64_t plan_ram(const Plan *plan)
{
    return plan->arena_bytes + plan->state_bytes;
}

int64_t plan_cost(const Plan *plan)
{
    int64_t cost = 0;
    for (int i = 0; i < plan->layers.count; i++)
        cost += plan->layers.items[i]->cost;
    return cost;
}

Layer *plan_step_layer(const Plan *plan, int step)
{
    const Step *chosen = &plan->steps.items[step];
    return chosen->kind == STEP_LAYER ? plan->layers.items[chosen->layer] : NULL;
}

const Argument *step_scalar(const Step *step)
{
    return step->kind == STEP_SIZE && step->size->kind == SIZE_LEARNED ? &step->size->value
                                                                       : step->condition;
}

const Argument *layer_result_argument(const Layer *layer)
{
    return &layer->arguments.items[layer->arguments.count - 1];
}

bool storage_is_ring(const Storage *storage)
{
    return storage->bytes < storage->rows * storage->row_bytes;
}

int64_t layer_share_start(const Layer *layer, int part)
{
    int64_t units = divide_up(layer->rows, layer->row_unit);
    int64_t start = part_start(units, part, layer->parts, layer->parts > layer->threads);
    return smaller(start * layer->row_unit, layer->rows);
}

int64_t layer_bytes(const Layer *layer, Use use)
{
    int64_t bytes = 0;
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        if (argument->use == use)
            bytes += use == USE_SCRATCH ? argument->storage->bytes : argument->bytes;
    }
    return bytes;
}

const double *plan_count_calls(Context *cx, const Plan *plan)
{
    double *calls = NEW_ARRAY(cx, double, plan->layers.count);
    LIST(double) nested = {0};
    list_push(cx, &nested, 1);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        double times = nested.items[nested.count - 1];
        if (step->kind == STEP_LOOP_BEGIN)
            list_push(cx, &nested, times * (double)size_bound(step->loop->trips));
        else if (step->kind == STEP_LOOP_END)
            nested.count--;
        else if (step->kind == STEP_LAYER)
            calls[step->layer] += times;
    }
    return calls;
}

bool plan_has_conditional_loop(const Plan *plan)
{
    for (int i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].kind == STEP_LOOP_BEGIN && plan->steps.items[i].loop->condition)
            return true;
    return false;
}

const Origin *layer_origin(Context *cx, const Layer *layer)
{
    Text operators = text_new(cx);
    for (int i = 0; i < layer->operators.count; i++)
        text_print(&operators, "%s%s", i ? "+" : "", layer->operators.items[i]);
    Origin origin = {"layer", layer->name,
                     .operator_name = operators.size ? text_string(&operators) : NULL};
    return duplicate(cx, &origin, sizeof origin);
}

const Origin *check_origin(Context *cx, const Check *check)
{
    return check->layer ? layer_origin(cx, check->layer) : check->origin;
}
