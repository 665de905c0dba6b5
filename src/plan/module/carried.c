#include "plan/module/carried.h"

#include <string.h>

#include "op/random.h"

bool storage_keeps_size(const Storage *storage)
{
    const Carried *carried = storage->carried;
    return carried && (carried->kind == CARRIED_LENGTH || carried->kind == CARRIED_SIZE);
}

bool storage_has_data(const Storage *storage)
{
    return storage->data && storage->bytes &&
           !(storage->carried && storage->carried->starts_at_zero);
}

static const char *name_of(const Storage *storage)
{
    if (storage->carried)
        return storage->carried->name;
    return storage->origin ? storage->origin->name : "state";
}

StateFacts state_facts(const Plan *plan)
{
    StateFacts facts = {0};
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        const Carried *carried = storage->carried;
        if (storage->space != SPACE_STATE)
            continue;
        if (storage->key && strcmp(storage->key, FRESH_KEY) == 0) {
            facts.fresh = storage;
            continue;
        }
        /* A step that is taken again should draw anew, so this one is never cut back. */
        if (storage->key && strcmp(storage->key, GENERATOR_KEY) == 0) {
            facts.generator = storage;
            continue;
        }
        facts.varies |= storage_keeps_size(storage);
        if (carried && carried->kind == CARRIED_LENGTH && !facts.length) {
            facts.length = storage;
            facts.capacity = carried->capacity;
        }
        if (!facts.obstacle && !(carried && carried->can_be_cut_back))
            facts.obstacle = name_of(storage);
    }
    facts.can_truncate = facts.length && !facts.obstacle;
    return facts;
}
