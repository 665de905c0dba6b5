#include "target/c/wasm/toolchain.h"

#include <string.h>

#include "host/board.h"
#include "host/environment.h"
#include "host/file.h"
#include "host/process.h"

#define PACKAGES "clang lld wasi-libc libclang-rt-dev-wasm32"

Strings toolchain_compiler(Context *cx)
{
    Strings words = board_tool(cx, "WASM_CC", NULL);
    if (!words.count) /* an SDK's own clang knows its target, whose name has changed over time */
        process_split_words(cx, &words, "clang --target=wasm32-wasi");
    return words;
}

/* With the stack first in memory, running over its end traps, and spoils no weights. */
Strings toolchain_flags(Context *cx)
{
    Strings flags = {0};
    process_split_words(cx, &flags, "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug");
    process_split_words(cx, &flags, environment_value(cx, "WASM_CFLAGS"));
    return flags;
}

/* clang answers with a bare name, or a path that leads nowhere, for what it cannot find. */
static const char *ask_compiler(Context *cx, Strings compiler, const char *question)
{
    Process process = {.role = "the compiler for WebAssembly"};
    list_push(cx, &process.words, process_find(cx, compiler.items[0]));
    for (int i = 1; i < compiler.count; i++)
        list_push(cx, &process.words, compiler.items[i]);
    process_split_words(cx, &process.words, environment_value(cx, "WASM_CFLAGS"));
    list_push(cx, &process.words, question);
    Bytes output = process_run(cx, &process);
    const char *answer = format(cx, "%.*s", (int)output.size, (const char *)output.data);
    return format(cx, "%.*s", (int)strcspn(answer, "\r\n"), answer);
}

static const char *missing(Context *cx, const char *part, const char *package)
{
    return format(cx, "%s is missing; `apt install %s`, or set WASM_CC to the clang of a WASI SDK",
                  part, package);
}

const char *toolchain_obstacle(Context *cx)
{
    Strings compiler = toolchain_compiler(cx);
    if (!process_find(cx, compiler.items[0]))
        return missing(cx, format(cx, "the C compiler '%s'", printable(cx, compiler.items[0])),
                       PACKAGES);
    if (!process_find(cx, ask_compiler(cx, compiler, "-print-prog-name=wasm-ld")))
        return missing(cx, "the linker wasm-ld", "lld");
    if (!path_exists(ask_compiler(cx, compiler, "-print-file-name=libc.a")))
        return missing(cx, "the C library for WebAssembly", "wasi-libc");
    if (!path_exists(ask_compiler(cx, compiler, "-print-libgcc-file-name")))
        return missing(cx, "clang's own library for WebAssembly", "libclang-rt-dev-wasm32");
    return NULL;
}
