#include "host/loader.h"

#include "host/board.h"
#include "host/environment.h"
#include "host/process.h"
#include "host/processor.h"

void *loader_open(Context *cx, const char *path, bool stays, LibraryError *error)
{
    void *library = system_library_open(path, stays, error);
    if (library)
        context_defer(cx, system_library_close, library);
    return library;
}

static const char *build(Context *cx, const Compiled *compiled)
{
    Strings flags = {0};
    process_split_words(cx, &flags, system_conventions.library_flags);
    process_split_words(cx, &flags, environment_value(cx, "CFLAGS"));
    Recipe recipe = board_recipe(cx, compiled, "boards/library.c", board_c_compiler(cx), flags);
    return cache_build(cx, &recipe);
}

EntryPoints loader_load(Context *cx, const Compiled *compiled, const Entry *entry)
{
    const Target *target = compiled->target;
    if (!target->can.be_loaded || processor_missing_feature(target))
        fail(cx, STATUS_BAD_USAGE,
             "error: code for %s cannot be loaded into this process\n"
             "  help: use the target native, or else ingot_run",
             compiled->device ? "a device" : target->name);
    runner_require(cx, target);
    /* OpenMP's threads outlive a run, and would crash if their code went away. */
    bool stays = compiled->plan->threads > 1;
    LibraryError error;
    void *library = loader_open(cx, build(cx, compiled), stays, &error);
    if (!library)
        fail(cx, STATUS_FAILED, "error: cannot load the model's code: %s",
             printable(cx, error.text));
    const char *suffix = entry ? format(cx, "_%s", entry->symbol) : "";
    EntryPoints points;
    *(void **)&points.run = system_library_find(library, format(cx, "board_entry%s", suffix));
    *(void **)&points.reset = system_library_find(library, "board_restart");
    *(void **)&points.failure = system_library_find(library, format(cx, "board_explain%s", suffix));
    *(void **)&points.outgrown =
        system_library_find(library, format(cx, "board_outgrown%s", suffix));
    points.state = system_library_find(library, "board_state_functions");
    if (!points.state || !points.run || !points.reset || !points.failure || !points.outgrown)
        fail(cx, STATUS_FAILED, "error: the model's library hides its functions; check $CFLAGS");
    return points;
}
