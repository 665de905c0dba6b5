#include "host/verilator.h"

#include "host/cache.h"
#include "host/process.h"
#include "import/format.h"

const char *verilator_obstacle(Context *cx)
{
    /* Each is also the name of its Debian package. */
    static const char *const tools[] = {"verilator", "make", "g++"};
    for (int i = 0; i < COUNT(tools); i++)
        if (!process_find(cx, tools[i]))
            return format(cx, "the program '%s' is missing; `apt install %s`", tools[i], tools[i]);
    return NULL;
}

const char *verilator_build(Context *cx, const Simulator *simulator)
{
    const char *obstacle = verilator_obstacle(cx);
    if (obstacle)
        fail(cx, STATUS_FAILED, "error: cannot build the simulator: %s", obstacle);

    Recipe recipe = {.sources = simulator->sources, .derive = simulator->derive};
    Strings *command = &recipe.command;
    list_push(cx, command, process_find(cx, "verilator"));
    process_split_words(cx, command, "--cc --exe --build -j 0 --Mdir . -o " RECIPE_PRODUCT);
    /* Verilator's makefile refuses a folder with a space in its path, though every path here is
     * relative. Its own library is most of a small build, and little of any run. */
    process_split_words(cx, command, "-MAKEFLAGS CURDIR=. -MAKEFLAGS OPT_GLOBAL=-O0");
    if (simulator->kind == SIMULATOR_LIBRARY)
        process_split_words(cx, command, "-CFLAGS -fPIC -LDFLAGS -shared");
    list_push(cx, command, "--top-module");
    list_push(cx, command, simulator->top);
    for (int i = 0; i < simulator->flags.count; i++)
        list_push(cx, command, simulator->flags.items[i]);
    for (int i = 0; i < simulator->sources.count; i++) {
        const char *name = simulator->sources.items[i].name;
        if (format_has_extension(name, ".sv") || format_has_extension(name, ".v") ||
            format_has_extension(name, ".cpp"))
            list_push(cx, command, name);
    }
    return cache_build(cx, &recipe);
}
