#include "plan/module/constants.h"

#include <string.h>
#include <xxhash.h>

static bool is_equal(const Storage *a, const Storage *b)
{
    return a->data == b->data || memcmp(a->data, b->data, (size_t)a->bytes) == 0;
}

/* Whether two trainings could not both have these bytes by chance, as they could a table of zeros,
 * that of an activation, or integer scales that were proved for tiles of two widths. */
static bool is_distinctive(const Storage *constant)
{
    enum { LARGEST_TABLE = 1026, SAMPLE_BYTES = 4096, LEAST_VALUES = 16 };
    if (constant->dtype == DTYPE_INT32 && strcmp(constant->role, "scales") == 0)
        return false;
    bool seen[UINT8_MAX + 1] = {0};
    int values = 0;
    for (int64_t i = 0; i < constant->bytes && i < SAMPLE_BYTES; i++) {
        uint8_t byte = ((const uint8_t *)constant->data)[i];
        values += !seen[byte];
        seen[byte] = true;
    }
    return constant->bytes > LARGEST_TABLE && values > LEAST_VALUES;
}

/* Only constants with the same family may be stored as one. */
static uint64_t family_of(const Context *cx, const Storage *constant)
{
    if (!cx->replaces_weights)
        return 0;
    const void *source = constant->source ? constant->source : constant;
    return (is_distinctive(constant) ? 0 : (uint64_t)(uintptr_t)source << 1) |
           constant->stays_in_code;
}

/* A weight may still lie unread in the model's file, so it is hashed only if another has its type
 * and size. The first of those is filed under a hash of 0. */
Storage *pool_intern(Context *cx, ConstantPool *pool, Storage *constant)
{
    uint64_t key[] = {constant->dtype, (uint64_t)constant->bytes, 0, family_of(cx, constant)};
    Storage *known = table_get(&pool->by_contents, key, sizeof key);
    if (known && !is_equal(known, constant)) {
        key[2] = XXH3_64bits(constant->data, (size_t)constant->bytes) | 1;
        known = table_get(&pool->by_contents, key, sizeof key);
        if (known && !is_equal(known, constant))
            return constant;
    }
    if (!known)
        table_put(cx, &pool->by_contents, key, sizeof key, constant);
    return known ? known : constant;
}

void plan_redirect(Plan *plan, Storage *const *kept)
{
    for (int i = 0; i < plan->layers.count; i++)
        for (int j = 0; j < plan->layers.items[i]->arguments.count; j++) {
            Argument *argument = &plan->layers.items[i]->arguments.items[j];
            argument->storage = kept[argument->storage->id];
        }
}

void plan_share_constants(Context *cx, Plan *plan)
{
    ConstantPool pool = {0};
    Storage **kept = NEW_ARRAY(cx, Storage *, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        Storage *storage = kept[id] = plan->storages.items[id];
        if (storage->space == SPACE_CONSTANT && storage->bytes)
            kept[id] = pool_intern(cx, &pool, storage);
        if (kept[id] != storage)
            *storage = (Storage){SPACE_CONSTANT, .input = -1, .output = -1, .id = id};
    }
    plan_redirect(plan, kept);
}
