/* Runs compiled code in the caller's own process. */
#include <string.h>

#include "api/handle.h"
#include "host/loader.h"

typedef struct {
    const char *entry; /* NULL for NAME_run */
    const IngotLoaded **loaded;
} Loading;

static const Entry *find_entry(Context *cx, const Compiled *compiled, const char *name)
{
    const Module *module = compiled->module;
    for (int i = 0; module && i < module->entries.count; i++)
        if (strcmp(module->entries.items[i].name, name) == 0)
            return &module->entries.items[i];
    fail(cx, STATUS_BAD_USAGE,
         "error: the code has no entry '%s'\n  help: the report lists its `entries`",
         printable(cx, name));
}

static const IngotLoaded *load_anew(Context *cx, Results *results, const Entry *entry)
{
    const Plan *plan = results->compiled.plan;
    /* The code's files come first among the results, where they may have been copied. */
    results->compiled.output.files.items = results->files.items;
    EntryPoints points = loader_load(cx, &results->compiled, entry);
    IngotLoaded loaded = {.run = points.run,
                          .reset = points.reset,
                          .arena_bytes = (size_t)plan->arena_bytes,
                          .state_bytes = (size_t)plan->state_bytes,
                          .alignment = (size_t)plan->alignment,
                          .failure = points.failure,
                          .outgrown = points.outgrown,
                          .state_save = points.state->save,
                          .state_restore = points.state->restore,
                          .state_length = points.state->length,
                          .truncate = points.state->truncate};
    return duplicate(cx, &loaded, sizeof loaded);
}

static void load(Context *cx, Ingot *ingot, void *data)
{
    const Loading *loading = data;
    Results *results = &ingot->results;
    if (!results->is_code)
        fail(cx, STATUS_BAD_USAGE,
             "error: there is no code to load\n  help: call ingot_compile, without a package");
    const Entry *entry = loading->entry ? find_entry(cx, &results->compiled, loading->entry) : NULL;
    const char *symbol = entry ? entry->symbol : results->compiled.name;
    if (!table_get_named(&results->loaded, symbol))
        table_put_named(cx, &results->loaded, symbol, (void *)load_anew(cx, results, entry));
    *loading->loaded = table_get_named(&results->loaded, symbol);
}

IngotStatus ingot_load_entry(Ingot *ingot, const char *name, const IngotLoaded **loaded)
{
    return handle_call(ingot, &ingot->results.cx, load, &(Loading){name, loaded});
}

IngotStatus ingot_load(Ingot *ingot, const IngotLoaded **loaded)
{
    return ingot_load_entry(ingot, NULL, loaded);
}
