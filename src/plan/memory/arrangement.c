#include "plan/memory/arrangement.h"

#include "base/integer.h"
#include "plan/memory/placement.h"

static Lifetime *placed(Lifetime *lifetime)
{
    return lifetime->host ? lifetime->host : lifetime;
}

/* Layers that take turns need their tensors throughout, and can share one scratch. */
static void stretch_over_chain(const Plan *plan, Lifetime *lifetimes, const Stage *stage)
{
    Lifetime *scratch = NULL;
    for (int i = 0; i < stage->count; i++) {
        const Layer *layer = plan_step_layer(plan, stage->first + i);
        for (int j = 0; j < layer->arguments.count; j++) {
            const Argument *argument = &layer->arguments.items[j];
            Lifetime *lifetime = &lifetimes[argument->storage->id];
            lifetime_touch(lifetime, stage->first + 1);
            lifetime_touch(lifetime, stage->first + stage->count);
            if (argument->use == USE_SCRATCH) {
                lifetime->host = scratch;
                scratch = placed(lifetime);
                scratch->bytes = larger(scratch->bytes, lifetime->bytes);
            } else if (argument->written && stage->held[i]) {
                lifetime->bytes =
                    round_up(stage->held[i] * argument->storage->row_bytes, plan->alignment);
            }
        }
    }
}

static void overwrite_operands(const Plan *plan, Lifetime *lifetimes, const bool *chained)
{
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = chained[step] ? NULL : plan_step_layer(plan, step);
        Lifetime *dying = layer ? lifetime_to_overwrite(lifetimes, layer, step + 1) : NULL;
        if (!dying)
            continue;
        Lifetime *born = &lifetimes[layer_result_argument(layer)->storage->id];
        born->host = placed(dying);
        born->host->last = born->last;
    }
}

static Arrangement begin(Context *cx, const Plan *plan, const Lifetime *lifetimes)
{
    return (Arrangement){
        .lifetimes = duplicate(cx, lifetimes, (size_t)plan->storages.count * sizeof *lifetimes)};
}

static Arrangement arrange_within(Context *cx, const Plan *plan, const Lifetime *plain,
                                  const Staging *staging, int64_t goal)
{
    Arrangement arrangement = begin(cx, plan, plain);
    Lifetime *lifetimes = arrangement.lifetimes;
    arrangement.staging = *staging;
    bool *chained = NEW_ARRAY(cx, bool, plan->steps.count);
    for (int i = 0; i < staging->chains.count; i++) {
        const Stage *stage = staging->chains.items[i];
        stretch_over_chain(plan, lifetimes, stage);
        for (int step = stage->first; step < stage->first + stage->count; step++)
            chained[step] = true;
    }
    overwrite_operands(plan, lifetimes, chained);
    for (int i = 0; i < staging->chains.count; i++) {
        const Stage *stage = staging->chains.items[i];
        if (!stage->born)
            continue;
        lifetimes[stage->born->id].source = placed(&lifetimes[stage->dying->id]);
        lifetimes[stage->born->id].lead = stage->lead;
    }
    arrangement.bytes = place_tightly(cx, plan, lifetimes, goal);
    return arrangement;
}

Arrangement arrange(Context *cx, const Plan *plan, const Lifetime *lifetimes,
                    const Staging *staging)
{
    return arrange_within(cx, plan, lifetimes, staging, staging->bytes);
}

Arrangement arrange_whole(Context *cx, const Plan *plan, const Lifetime *lifetimes, bool reuse)
{
    if (reuse)
        return arrange_within(cx, plan, lifetimes, &(Staging){0}, INT64_MAX);
    Arrangement arrangement = begin(cx, plan, lifetimes);
    arrangement.bytes = place_apart(cx, plan, arrangement.lifetimes);
    return arrangement;
}

static int64_t overlap_with_source(const Lifetime *born)
{
    const Lifetime *source = born->source;
    if (!source)
        return 0;
    return larger(smaller(born->offset + born->bytes, source->offset + source->bytes) -
                      larger(born->offset, source->offset),
                  0);
}

static void count_live_bytes(Context *cx, Plan *plan, const Lifetime *lifetimes)
{
    int64_t *changes = NEW_ARRAY(cx, int64_t, plan->steps.count + 3);
    for (int id = 0; id < plan->storages.count; id++) {
        const Lifetime *lifetime = &lifetimes[id];
        if (!lifetime_is_in_arena(lifetime) || lifetime->host)
            continue;
        changes[lifetime->first] += lifetime->bytes - overlap_with_source(lifetime);
        changes[lifetime->last + 1] -= lifetime->bytes;
        if (lifetime->source)
            changes[lifetime->source->last + 1] += overlap_with_source(lifetime);
    }
    for (int step = 0; step < plan->steps.count; step++) {
        changes[step + 1] += changes[step];
        if (plan_step_layer(plan, step))
            plan_step_layer(plan, step)->live_bytes = changes[step + 1];
    }
}

static void tell_of_rings(Layer *layer)
{
    for (int i = 0; i < layer->arguments.count; i++) {
        Argument *argument = &layer->arguments.items[i];
        const RowUse *use = argument->rows;
        if (!use || !storage_is_ring(argument->storage))
            continue;
        int64_t held = argument->storage->bytes / argument->storage->row_bytes;
        argument->bytes = argument->storage->bytes;
        if (use->parameter >= 0)
            layer->call->parameters.items[use->parameter].value.integer = held;
        if (use->buffer) {
            use->buffer->ring_axis = use->axis;
            use->buffer->ring_size = held;
        }
    }
}

/* A result that lies above its source has to start from the far end. */
static void apply_chain(Plan *plan, const Lifetime *lifetimes, const Stage *stage,
                        ChainPlayer *player)
{
    const Lifetime *born = stage->born ? &lifetimes[stage->born->id] : NULL;
    bool backward =
        born && overlap_with_source(born) && born->offset + born->lead > born->source->offset;
    const Chain *chain = chain_record(player, stage, backward);
    plan->constant_bytes += (int64_t)(chain->trips + 1) * chain->count * chain->mark_bytes;
    for (int i = 0; i < stage->count; i++) {
        Layer *layer = plan_step_layer(plan, stage->first + i);
        Storage *result = layer_result_argument(layer)->storage;
        layer->chain = chain;
        if (stage->held[i])
            result->bytes = stage->held[i] * result->row_bytes;
        tell_of_rings(layer);
    }
}

static bool lies_on_operand(const Layer *layer, Lifetime *lifetimes)
{
    return placed(&lifetimes[layer->arguments.items[layer->overwritable].storage->id]) ==
           placed(&lifetimes[layer_result_argument(layer)->storage->id]);
}

void arrangement_apply(Context *cx, Plan *plan, Arrangement arrangement, ChainPlayer *player)
{
    Lifetime *lifetimes = arrangement.lifetimes;
    for (int id = 0; id < plan->storages.count; id++)
        if (lifetime_is_in_arena(&lifetimes[id]))
            lifetimes[id].storage->offset = placed(&lifetimes[id])->offset;
    for (int i = 0; i < plan->layers.count; i++) {
        Layer *layer = plan->layers.items[i];
        if (layer->overwritable >= 0 && !lies_on_operand(layer, lifetimes))
            layer->overwritable = -1;
    }
    for (int i = 0; i < arrangement.staging.chains.count; i++)
        apply_chain(plan, lifetimes, arrangement.staging.chains.items[i], player);
    count_live_bytes(cx, plan, lifetimes);
    /* An array of no elements would not be C. */
    plan->arena_bytes = larger(arrangement.bytes, plan->alignment);
}
