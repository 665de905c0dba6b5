#include "target/calyx/memory.h"

#include <stdlib.h>

#include "base/integer.h"
#include "plan/memory/lifetime.h"
#include "target/calyx/names.h"

/* A memory that intermediates take turns in. */
typedef struct {
    Memory *memory;
    int last; /* the end of its latest tensor's life */
    bool exact;
} Shared;

static int *likeness_count(Context *cx, Table *counts, const Layer *layer)
{
    const char *key =
        format(cx, "%s %s %jd", layer->kernel, type_text(cx, layer->type), (intmax_t)layer->macs);
    if (!table_get_named(counts, key))
        table_put_named(cx, counts, key, NEW(cx, int));
    return table_get_named(counts, key);
}

/* Calyx shares a component only between memories of the same size, so a layer that has a twin needs
 * its memories exactly as large as its tensors. So does a loop's counter. By storage id. */
static const bool *find_exact(Context *cx, const Plan *plan)
{
    bool *exact = NEW_ARRAY(cx, bool, plan->storages.count);
    Table counts = {0};
    for (int i = 0; i < plan->layers.count; i++)
        ++*likeness_count(cx, &counts, plan->layers.items[i]);
    for (int i = 0; i < plan->steps.count; i++) {
        const PlanLoop *loop = plan->steps.items[i].loop;
        const Layer *layer = plan_step_layer(plan, i);
        if (loop)
            exact[loop->counter->id] =
                exact[(loop->condition ? loop->condition : loop->counter)->id] = true;
        for (int j = 0; layer && j < layer->arguments.count; j++)
            exact[layer->arguments.items[j].storage->id] |= *likeness_count(cx, &counts, layer) > 1;
    }
    return exact;
}

static Memory *add_memory(Context *cx, Design *design, const Placement *placement, const char *name,
                          Table *names)
{
    int banks = placement->banking.banks;
    Memory *memory = NEW(cx, Memory);
    *memory = (Memory){NEW_ARRAY(cx, const char *, banks), banks, placement->number.width,
                       .rows = placement_rows(placement)};
    name = calyx_name(cx, names, name);
    for (int bank = 0; bank < banks; bank++)
        memory->names[bank] =
            banks == 1 ? name : calyx_name(cx, names, format(cx, "%.54s_bank%d", name, bank));
    list_push(cx, &design->memories, memory);
    return memory;
}

static void add_external(Context *cx, Design *design, const Storage *storage, Table *names)
{
    Placement *placement = &design->placements[storage->id];
    if (placement->memory)
        return;
    const char *name = placement->origin->name;
    if (storage == design->plan->failure)
        name = "failure";
    else if (storage->space == SPACE_CONSTANT && placement->origin->operator_name)
        name = format(cx, "%.54s_constant", name);
    else if (storage_is_intermediate(storage) && !storage->origin)
        name = format(cx, "%.54s_result", name);
    Memory *memory = add_memory(cx, design, placement, name, names);
    memory->external = true;
    placement->memory = memory;
}

static bool can_share(const Shared *shared, const Placement *placement, int first, bool exact)
{
    const Memory *memory = shared->memory;
    int64_t rows = placement_rows(placement);
    if (shared->last >= first || memory->banks != placement->banking.banks ||
        memory->width != placement->number.width)
        return false;
    return memory->rows == rows || !(memory->rows > rows ? exact : shared->exact);
}

typedef LIST(Shared) Pool;

static void add_shared(Context *cx, Design *design, Pool *pool, Placement *placement,
                       Lifetime lifetime, bool exact, Table *names)
{
    int64_t rows = placement_rows(placement);
    Shared *best = NULL;
    for (Shared *shared = pool->items; shared && shared < pool->items + pool->count; shared++)
        if (can_share(shared, placement, lifetime.first, exact) &&
            (!best || llabs(shared->memory->rows - rows) < llabs(best->memory->rows - rows)))
            best = shared;
    if (!best) {
        Memory *memory =
            add_memory(cx, design, placement, format(cx, "buffer%d", pool->count), names);
        list_push(cx, pool, (Shared){.memory = memory});
        best = &pool->items[pool->count - 1];
    }
    best->memory->rows = larger(best->memory->rows, rows);
    best->last = lifetime.last;
    best->exact |= exact;
    placement->memory = best->memory;
}

void memory_assign(Context *cx, Design *design)
{
    const Plan *plan = design->plan;
    Table *names = NEW(cx, Table);
    const Lifetime *lifetimes = lifetimes_find(cx, plan);
    const bool *exact = find_exact(cx, plan);
    for (int i = 0; i < plan->inputs.count; i++)
        add_external(cx, design, plan->inputs.items[i].storage, names);
    for (int i = 0; i < plan->outputs.count; i++)
        add_external(cx, design, plan->outputs.items[i].storage, names);
    /* The model's own names come first, so that they are never the ones to get a number. */
    for (int own = 1; own >= 0; own--)
        for (int id = 0; id < plan->storages.count; id++) {
            const Storage *storage = plan->storages.items[id];
            if (lifetimes[id].last >= 0 &&
                !(plan->reuses_memory && storage_is_intermediate(storage)) &&
                own == (storage->origin != NULL))
                add_external(cx, design, storage, names);
        }
    if (plan->failure)
        add_external(cx, design, plan->failure, names);
    Pool pool = {0};
    for (int id = 0; id < plan->storages.count; id++)
        if (lifetimes[id].last >= 0 && !design->placements[id].memory)
            add_shared(cx, design, &pool, &design->placements[id], lifetimes[id], exact[id], names);
}

int64_t memory_bytes(Context *cx, const Design *design, Space space)
{
    Table counted = {0};
    int64_t bits = 0;
    for (int id = 0; id < design->plan->storages.count; id++) {
        const Memory *memory = design->placements[id].memory;
        if (!memory || design->placements[id].storage->space != space ||
            table_get_named(&counted, memory->names[0]))
            continue;
        table_put_named(cx, &counted, memory->names[0], &counted);
        bits += memory->rows * memory->banks * memory->width;
    }
    return divide_up(bits, 8);
}
