#include "driver/budget.h"

#include <inttypes.h>

static int64_t live_bytes(const Layer *layer)
{
    return layer->live_bytes;
}

static int64_t constant_bytes(const Layer *layer)
{
    return layer_bytes(layer, USE_WEIGHTS) + layer_bytes(layer, USE_BIAS) +
           layer_bytes(layer, USE_SCALE);
}

static const char *largest_layer_text(Context *cx, const Plan *plan,
                                      int64_t (*size)(const Layer *layer))
{
    const Layer *largest = NULL;
    for (int i = 0; i < plan->layers.count; i++)
        if (!largest || size(plan->layers.items[i]) > size(largest))
            largest = plan->layers.items[i];
    if (!largest)
        return "";
    return format(cx, "; layer '%s' needs the most, %" PRId64, printable(cx, largest->name),
                  size(largest));
}

void budget_check(Context *cx, const Plan *plan, Budget budget)
{
    int64_t ram = plan->arena_bytes + plan->state_bytes;
    if (budget.ram >= 0 && ram > budget.ram)
        fail(cx, STATUS_OVER_BUDGET,
             "%s: error: the model needs %" PRId64 " bytes of RAM, but --ram allows %" PRId64 "%s\n"
             "  help: the smallest budget that can be met is --ram %" PRId64,
             printable(cx, cx->subject), ram, budget.ram, largest_layer_text(cx, plan, live_bytes),
             ram);
    if (budget.flash >= 0 && plan->constant_bytes > budget.flash)
        fail(cx, STATUS_OVER_BUDGET,
             "%s: error: the constants take %" PRId64 " bytes, but --flash allows %" PRId64 "%s\n"
             "  help: the smallest budget that can be met is --flash %" PRId64,
             printable(cx, cx->subject), plan->constant_bytes, budget.flash,
             largest_layer_text(cx, plan, constant_bytes), plan->constant_bytes);
}
