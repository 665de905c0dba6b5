/* Runs compiled code in the caller's own process. */
#include "api/handle.h"
#include "host/loader.h"

static void load(Context *cx, Ingot *ingot, void *data)
{
    Results *results = &ingot->results;
    if (!results->is_code)
        fail(cx, STATUS_BAD_USAGE,
             "error: there is no code to load\n  help: call ingot_compile, without a package");
    if (!results->loaded.run) {
        const Plan *plan = results->compiled.plan;
        /* The code's files come first among the results, where they may have been copied. */
        results->compiled.output.files.items = results->files.items;
        EntryPoints entry = loader_load(cx, &results->compiled);
        results->loaded = (IngotLoaded){entry.run,
                                        entry.reset,
                                        (size_t)plan->arena_bytes,
                                        (size_t)plan->state_bytes,
                                        (size_t)plan->alignment,
                                        entry.failure};
    }
    *(const IngotLoaded **)data = &results->loaded;
}

IngotStatus ingot_load(Ingot *ingot, const IngotLoaded **loaded)
{
    return handle_call(ingot, &ingot->results.cx, load, loaded);
}
