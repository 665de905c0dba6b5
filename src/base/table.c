#include "base/table.h"

#include <string.h>
#include <xxhash.h>

#include "base/allowance.h"

struct TableEntry {
    const void *key;
    size_t key_size;
    uint64_t hash;
    void *value;
};

static TableEntry *find_slot(const Table *table, const void *key, size_t key_size, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        TableEntry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
                            memcmp(entry->key, key, key_size) == 0))
            return entry;
    }
}

static void grow(Context *cx, Table *table)
{
    Table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 8;
    allowance_expect_index(cx, table->capacity * sizeof(TableEntry));
    table->entries = NEW_ARRAY(cx, TableEntry, table->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const TableEntry *entry = &old.entries[i];
        if (entry->key)
            *find_slot(table, entry->key, entry->key_size, entry->hash) = *entry;
    }
}

void *table_get(const Table *table, const void *key, size_t key_size)
{
    if (!table->count)
        return NULL;
    return find_slot(table, key, key_size, XXH3_64bits(key, key_size))->value;
}

void table_put(Context *cx, Table *table, const void *key, size_t key_size, void *value)
{
    if (4 * table->count >= 3 * table->capacity)
        grow(cx, table);
    uint64_t hash = XXH3_64bits(key, key_size);
    TableEntry *entry = find_slot(table, key, key_size, hash);
    if (!entry->key) {
        *entry = (TableEntry){duplicate(cx, key, key_size), key_size, hash, NULL};
        table->count++;
    }
    entry->value = value;
}

void *table_get_named(const Table *table, const char *name)
{
    return table_get(table, name, strlen(name));
}

void table_put_named(Context *cx, Table *table, const char *name, void *value)
{
    table_put(cx, table, name, strlen(name), value);
}
