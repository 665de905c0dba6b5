#include "host/loader.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "host/board.h"
#include "host/process.h"
#include "host/processor.h"

static void close_library(void *library)
{
    dlclose(library);
}

void *loader_open(Context *cx, const char *path, int mode)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | mode);
    if (library)
        context_defer(cx, close_library, library);
    return library;
}

static const char *build(Context *cx, const Compiled *compiled)
{
    Strings flags = {0};
    /* -Bsymbolic keeps the program's own symbols, and other models', out of this one. */
    process_split_words(cx, &flags, "-shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic");
    process_split_words(cx, &flags, getenv("CFLAGS"));
    Recipe recipe =
        board_recipe(cx, compiled, "boards/library.c", board_tool(cx, "CC", "cc"), flags);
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
    int mode = compiled->plan->threads > 1 ? RTLD_NODELETE : 0;
    void *library = loader_open(cx, build(cx, compiled), mode);
    if (!library)
        fail(cx, STATUS_FAILED, "error: cannot load the model's code: %s",
             printable(cx, dlerror()));
    const char *suffix = entry ? format(cx, "_%s", entry->symbol) : "";
    EntryPoints points;
    *(void **)&points.run = dlsym(library, format(cx, "board_entry%s", suffix));
    *(void **)&points.reset = dlsym(library, "board_restart");
    *(void **)&points.failure = dlsym(library, format(cx, "board_explain%s", suffix));
    *(void **)&points.outgrown = dlsym(library, format(cx, "board_outgrown%s", suffix));
    points.state = dlsym(library, "board_state_functions");
    if (!points.state || !points.run || !points.reset || !points.failure || !points.outgrown)
        fail(cx, STATUS_FAILED, "error: the model's library hides its functions; check $CFLAGS");
    return points;
}
