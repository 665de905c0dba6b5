/* A hash table from byte strings to pointers. It cannot be iterated, so that no output can come to
 * depend on hash order. A zeroed table is empty. */
#ifndef INGOT_BASE_TABLE_H
#define INGOT_BASE_TABLE_H

#include "base/context.h"

typedef struct TableEntry TableEntry;

typedef struct {
    TableEntry *entries;
    size_t count, capacity;
} Table;

/* NULL when the key is absent. */
void *table_get(const Table *table, const void *key, size_t key_size);
/* Copies the key, and replaces any earlier value. */
void table_put(Context *cx, Table *table, const void *key, size_t key_size, void *value);

void *table_get_named(const Table *table, const char *name);
void table_put_named(Context *cx, Table *table, const char *name, void *value);

#endif
