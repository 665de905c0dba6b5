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

static bool has_float_slot(Slots slots)
{
    bool found = false;
    for (int i = 0; i < slots.count; i++)
        found |= dtype_is_float(slots.items[i].type.dtype);
    return found;
}

/* A quantised model that takes or gives floats. */
static bool has_float_edges(const Plan *plan)
{
    bool quantized = false;
    for (int i = 0; i < plan->layers.count; i++)
        quantized |=
            plan->layers.items[i]->macs && dtype_is_8_bit(plan->layers.items[i]->type.dtype);
    return quantized && (has_float_slot(plan->inputs) || has_float_slot(plan->outputs));
}

static void check_ram(Context *cx, const Plan *plan, Budget budget)
{
    int64_t ram = plan_ram(plan);
    if (budget.ram >= 0 && ram > budget.ram)
        fail(cx, STATUS_OVER_BUDGET,
             "%s: error: the model needs %" PRId64 " bytes of RAM, but --ram allows %" PRId64 "%s\n"
             "  help: the smallest budget that can be met is --ram %" PRId64 "%s",
             printable(cx, cx->subject), ram, budget.ram, largest_layer_text(cx, plan, live_bytes),
             ram, has_float_edges(plan) ? "; --io int8 may lower it" : "");
}

static void check_flash(Context *cx, const Plan *plan, FlashUse use, Budget budget)
{
    if (use.constants + use.code <= budget.flash)
        return;
    fail(cx, STATUS_OVER_BUDGET,
         "%s: error: the constants take %" PRId64 " bytes%s, but --flash allows %" PRId64 "%s\n"
         "  help: the smallest budget that can be met is --flash %" PRId64,
         printable(cx, cx->subject), use.constants,
         use.code ? format(cx, " and the code up to %" PRId64, use.code) : "", budget.flash,
         largest_layer_text(cx, plan, constant_bytes), use.constants + use.code);
}

void budget_check(Context *cx, const Plan *plan, const Plan *host, const Target *target,
                  const EmitOptions *options, Budget budget)
{
    if (!target->device || !target->device->has_own_memory)
        check_ram(cx, plan, budget);
    if (budget.flash < 0)
        return;
    FlashUse use = target->flash_use ? target->flash_use(cx, host, target->plan, options)
                                     : (FlashUse){.constants = plan->constant_bytes};
    check_flash(cx, plan, use, budget);
}
