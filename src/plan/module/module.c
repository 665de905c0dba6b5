#include "plan/module/module.h"

#include <string.h>

#include "base/integer.h"
#include "graph/carried.h"

Module *module_new(Context *cx, const char *name, Plan *plan)
{
    Module *module = NEW(cx, Module);
    *module = (Module){.name = name, .plan = plan};
    return module;
}

/* Only a module with several plans needs this, and it takes a look at each constant. */
static void index_own_data(Context *cx, Module *module)
{
    for (int id = 0; id < module->plan->storages.count; id++) {
        Storage *storage = module->plan->storages.items[id];
        if (storage->space == SPACE_CONSTANT && storage->bytes)
            pool_intern(cx, &module->constants, storage);
        if (storage->key)
            table_put_named(cx, &module->states, storage->key, storage);
    }
}

static Storage *find_state(const Module *module, const Storage *state)
{
    return state->key ? table_get_named(&module->states, state->key) : NULL;
}

static bool start_alike(const Storage *a, const Storage *b)
{
    if (!a->data || !b->data)
        return !a->data && !b->data;
    return memcmp(a->data, b->data, (size_t)a->bytes) == 0;
}

/* Whether both have each element in the same place, and take their sizes from the same states. */
static bool are_carried_alike(const Carried *a, const Carried *b)
{
    if (!a || !b)
        return a == b;
    bool alike = a->kind == b->kind && a->capacity == b->capacity &&
                 type_equal(type_at_bounds(a->type), type_at_bounds(b->type));
    for (int axis = 0; alike && axis < a->type.rank; axis++) {
        const char *first = a->size_keys[axis], *second = b->size_keys[axis];
        alike = first && second ? strcmp(first, second) == 0 : first == second;
    }
    return alike;
}

static void require_same_states(Context *cx, const Module *module, const Plan *plan)
{
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *state = plan->storages.items[id], *known = find_state(module, state);
        if (known && (known->dtype != state->dtype || known->bytes != state->bytes ||
                      (known->bytes && !start_alike(known, state)) ||
                      !are_carried_alike(known->carried, state->carried)))
            fail_at(cx, state->origin, "another signature gives it another type or first value");
    }
}

static Storage *share_constant(Context *cx, Module *module, const Storage *constant)
{
    Storage *copy = duplicate(cx, constant, sizeof *constant);
    Storage *kept = pool_intern(cx, &module->constants, copy);
    if (kept != copy) {
        module->plan->constant_bytes -= constant->bytes;
        return kept;
    }
    copy->id = module->plan->storages.count;
    list_push(cx, &module->plan->storages, copy);
    return copy;
}

static Storage *share_state(Context *cx, Module *module, const Storage *state)
{
    Plan *whole = module->plan;
    Storage *kept = find_state(module, state);
    if (kept)
        return kept;
    kept = duplicate(cx, state, sizeof *state);
    kept->id = whole->storages.count;
    kept->offset = whole->state_bytes;
    whole->state_bytes += round_up(state->bytes, whole->alignment);
    list_push(cx, &whole->storages, kept);
    if (kept->key)
        table_put_named(cx, &module->states, kept->key, kept);
    return kept;
}

static void take_data(Context *cx, Module *module, Plan *plan)
{
    Plan *whole = module->plan;
    whole->arena_bytes = larger(whole->arena_bytes, plan->arena_bytes);
    whole->constant_bytes += plan->constant_bytes;
    Storage **kept = NEW_ARRAY(cx, Storage *, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        Storage *storage = kept[id] = plan->storages.items[id];
        if (storage->space == SPACE_STATE)
            kept[id] = share_state(cx, module, storage);
        else if (storage->space == SPACE_CONSTANT && storage->bytes)
            kept[id] = share_constant(cx, module, storage);
    }
    plan_redirect(plan, kept);
}

/* Macros are in capitals, so names that differ only in case would clash there. */
static const char *unique_symbol(Context *cx, Module *module, const char *name)
{
    enum { LONGEST = 64 };
    const char *stem =
        format(cx, "%s_%.*s", module->name, LONGEST, identifier_characters(cx, name));
    for (int number = 1;; number++) {
        const char *symbol = number > 1 ? format(cx, "%s_%d", stem, number) : stem;
        const char *capitals = upper_case(cx, symbol);
        if (table_get_named(&module->symbols, capitals))
            continue;
        table_put_named(cx, &module->symbols, capitals, module);
        return symbol;
    }
}

void module_add_entry(Context *cx, Module *module, const char *name, Plan *plan)
{
    if (!module->entries.count)
        index_own_data(cx, module);
    if (plan != module->plan) {
        require_same_states(cx, module, plan);
        take_data(cx, module, plan);
    }
    list_push(cx, &module->entries, (Entry){name, unique_symbol(cx, module, name), plan});
    for (int i = 0; i < module->entries.count; i++)
        module->entries.items[i].plan->state_bytes = module->plan->state_bytes;
}
