#include "target/c/wasm/module.h"

#include "host/cache.h"
#include "host/file.h"
#include "host/process.h"
#include "import/format.h"
#include "target/c/wasm/toolchain.h"

static void add_words(Context *cx, Strings *command, Strings words)
{
    for (int i = 0; i < words.count; i++)
        list_push(cx, command, words.items[i]);
}

Bytes wasm_build_module(Context *cx, const Compiled *compiled)
{
    const char *obstacle = toolchain_obstacle(cx);
    if (obstacle)
        fail(cx, STATUS_FAILED, "error: cannot build WebAssembly: %s", obstacle);
    const Output *output = &compiled->output;
    Recipe recipe = {.command = toolchain_compiler(cx)};
    for (int i = 0; i < output->files.count; i++)
        if (!format_has_extension(output->files.items[i].name, ".weights"))
            list_push(cx, &recipe.sources, output->files.items[i]);

    Strings *command = &recipe.command;
    command->items[0] = process_find(cx, command->items[0]);
    process_split_words(cx, command,
                        "-O2 -pipe -fvisibility=default -nostartfiles "
                        "-Wl,--no-entry,--export-dynamic,--export=__heap_base");
    add_words(cx, command, output->cflags);
    add_words(cx, command, toolchain_flags(cx));
    process_split_words(cx, command, format(cx, "%s.c -o " RECIPE_PRODUCT, compiled->name));
    add_words(cx, command, output->ldflags);
    return file_peek(cx, cache_build(cx, &recipe), NULL);
}
