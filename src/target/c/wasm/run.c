#include "target/c/wasm/run.h"

#include <inttypes.h>

#include "host/board.h"
#include "host/process.h"
#include "target/c/run.h"
#include "target/c/wasm/toolchain.h"
#include "target/runtime.h"

static Strings node_command(Context *cx)
{
    return board_tool(cx, "INGOT_NODE", "node");
}

const char *wasm_obstacle(Context *cx, const Target *target)
{
    (void)target;
    const char *obstacle = toolchain_obstacle(cx), *node = node_command(cx).items[0];
    if (obstacle || process_find(cx, node))
        return obstacle;
    return format(cx, "'%s' is missing; `apt install nodejs`, or set INGOT_NODE to another",
                  printable(cx, node));
}

static const char *build(Context *cx, const Compiled *compiled, bool profile)
{
    Strings flags = toolchain_flags(cx);
    process_split_words(cx, &flags, profile ? "-DBOARD_PROFILE" : NULL);
    Recipe recipe = board_recipe(cx, compiled, "boards/host.c", toolchain_compiler(cx), flags);
    return cache_build(cx, &recipe);
}

RunResult wasm_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    Process process = {.role = "the model's program",
                       .words = node_command(cx),
                       .input = board_input_stream(cx, compiled->plan, request)};
    process.words.items[0] = process_find(cx, process.words.items[0]);
    process_split_words(cx, &process.words, "--no-warnings --input-type=module -e");
    list_push(cx, &process.words, runtime_file("wasm/run.js"));
    list_push(cx, &process.words, build(cx, compiled, request->profile));
    list_push(cx, &process.words, format(cx, "%" PRId64, request->runs));
    list_push(cx, &process.words, request->in_sequence ? "1" : "0");
    return c_read_results(cx, compiled, request, process_run(cx, &process));
}
