#include "target/c/run.h"

#include <inttypes.h>

#include "host/board.h"
#include "host/environment.h"
#include "host/process.h"
#include "host/processor.h"

/* What builds a target's code here, and what runs it if this processor cannot. */
typedef struct {
    Strings compiler, emulator;
    const char *flags;
    const CrossTools *cross;
} Tools;

static Tools tools_for(Context *cx, const Target *target)
{
    if (!processor_missing_feature(target))
        return (Tools){.compiler = board_c_compiler(cx), .flags = environment_value(cx, "CFLAGS")};
    const CrossTools *cross = target->run_details;
    return (Tools){cross ? board_tool(cx, "CROSS_CC", cross->compiler) : board_c_compiler(cx),
                   board_tool(cx, "INGOT_EMULATOR", cross ? cross->emulator : NULL),
                   environment_value(cx, cross ? "CROSS_CFLAGS" : "CFLAGS"), cross};
}

const char *c_obstacle(Context *cx, const Target *target)
{
    Tools tools = tools_for(cx, target);
    const char *feature = processor_missing_feature(target);
    if (feature && !tools.emulator.count)
        return format(cx, "this processor lacks %s; use --target native, or `ingot compile`",
                      feature);
    const char *compiler = tools.compiler.items[0];
    if (!process_find(cx, compiler))
        return format(cx, "the C compiler '%s' is missing; `%s`, or set %s to another",
                      printable(cx, compiler),
                      tools.cross ? format(cx, "apt install %s", tools.cross->packages)
                                  : system_conventions.get_c_compiler,
                      tools.cross ? "CROSS_CC" : "CC");
    if (feature && !process_find(cx, tools.emulator.items[0]))
        return format(cx, "the emulator '%s' is missing; %sset INGOT_EMULATOR to another",
                      printable(cx, tools.emulator.items[0]),
                      tools.cross ? format(cx, "`apt install %s`, or ", tools.cross->packages)
                                  : "");
    return NULL;
}

static const char *build(Context *cx, const Compiled *compiled, const Tools *tools, bool profile)
{
    Strings flags = {0};
    process_split_words(cx, &flags, profile ? "-DBOARD_PROFILE" : NULL);
    process_split_words(cx, &flags, tools->cross ? "-static" : NULL);
    process_split_words(cx, &flags, tools->flags);
    Recipe recipe = board_recipe(cx, compiled, "boards/host.c", tools->compiler, flags);
    return cache_build(cx, &recipe);
}

/* With so much other work, even the least of a layer's times has shared the caches, and a long one
 * has been interrupted. Waiting for a device would look the same, and is no fault. */
static json_t *busy_fields(Context *cx, const Compiled *compiled, double busy_share)
{
    if (busy_share < 0.2 || compiled->device)
        return NULL;
    return json_own(cx, json_pack("{s:f}", "busy_share", busy_share));
}

RunResult c_read_results(Context *cx, const Compiled *compiled, const RunRequest *request,
                         Bytes stream)
{
    const Plan *plan = compiled->plan;
    const BoardFailure *failure = board_take_last(cx, &stream, sizeof *failure);
    const int64_t *sizes = board_take_sizes(cx, &stream, plan);
    board_require_sizes(cx, plan, request, *failure, sizes);
    board_require_checks(cx, plan, request, *failure);
    RunResult result = board_take_results(cx, &stream, plan, request);
    result.measured.sizes = sizes;
    result.measured.time_us = *(const double *)board_take(cx, &stream, sizeof(double));
    if (!request->profile)
        return result;
    result.measured.layer_us = board_take(cx, &stream, (size_t)plan->layers.count * sizeof(double));
    result.measured.fields =
        busy_fields(cx, compiled, *(const double *)board_take(cx, &stream, sizeof(double)));
    return result;
}

RunResult c_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    Bytes input = board_input_stream(cx, compiled->plan, request);
    Tools tools = tools_for(cx, compiled->target);
    if (tools.emulator.count && request->profile)
        fail(cx, STATUS_FAILED,
             "error: target %s runs in an emulator here, whose times mean nothing\n"
             "  help: profile it on that processor, or use --target native",
             compiled->target->name);
    if (tools.emulator.count)
        tools.emulator.items[0] = process_find(cx, tools.emulator.items[0]);
    Process process = {.role = "the model's program", .words = tools.emulator, .input = input};
    list_push(cx, &process.words, build(cx, compiled, &tools, request->profile));
    list_push(cx, &process.words, format(cx, "%" PRId64, request->runs));
    list_push(cx, &process.words, request->in_sequence ? "1" : "0");
    RunResult result = c_read_results(cx, compiled, request, process_run(cx, &process));
    if (tools.emulator.count)
        result.measured = (Measurements){.sizes = result.measured.sizes};
    return result;
}
