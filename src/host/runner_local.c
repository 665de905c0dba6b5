/* Builds the model and runtime/boards/host.c as one unit, and runs that as a process. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "host/cache.h"
#include "host/process.h"
#include "host/processor.h"
#include "host/runner.h"
#include "target/runtime.h"

/* What builds a target's code here, and what runs it if this processor cannot. */
typedef struct {
    Strings compiler, emulator;
    const char *flags;
    const CrossTools *cross;
} Tools;

static Strings words_from(Context *cx, const char *variable, const char *otherwise)
{
    Strings words = {0};
    process_split_words(cx, &words, getenv(variable));
    if (!words.count && otherwise)
        list_push(cx, &words, otherwise);
    return words;
}

static Tools tools_for(Context *cx, const TargetEntry *target)
{
    if (!processor_missing_feature(target))
        return (Tools){.compiler = words_from(cx, "CC", "cc"), .flags = getenv("CFLAGS")};
    const CrossTools *cross = target->cross;
    return (Tools){cross ? words_from(cx, "CROSS_CC", cross->compiler) : words_from(cx, "CC", "cc"),
                   words_from(cx, "INGOT_EMULATOR", cross ? cross->emulator : NULL),
                   getenv(cross ? "CROSS_CFLAGS" : "CFLAGS"), cross};
}

static const char *obstacle(Context *cx, const TargetEntry *target)
{
    Tools tools = tools_for(cx, target);
    const char *feature = processor_missing_feature(target);
    if (feature && !tools.emulator.count)
        return format(cx, "this processor lacks %s; use --target native, or `ingot compile`",
                      feature);
    const char *compiler = tools.compiler.items[0];
    if (!process_find(cx, compiler))
        return format(cx, "the C compiler '%s' is missing; `apt install %s`, or set %s to another",
                      printable(cx, compiler), tools.cross ? tools.cross->packages : "gcc",
                      tools.cross ? "CROSS_CC" : "CC");
    if (feature && !process_find(cx, tools.emulator.items[0]))
        return format(cx, "the emulator '%s' is missing; %sset INGOT_EMULATOR to another",
                      printable(cx, tools.emulator.items[0]),
                      tools.cross ? format(cx, "`apt install %s`, or ", tools.cross->packages)
                                  : "");
    return NULL;
}

static size_t slot_bytes(const Slots *slots, int index)
{
    return (size_t)type_bytes(slots->items[index].type);
}

static const char *model_header(Context *cx, const Compiled *compiled)
{
    const Plan *plan = compiled->plan;
    const char *name = compiled->name;
    Text text = text_new(cx);
    text_print(&text, "#include \"%s.c\"\n", name);
    text_print(&text, "#define BOARD_INPUTS %d\n", plan->inputs.count);
    text_print(&text, "#define BOARD_OUTPUTS %d\n", plan->outputs.count);
    text_print(&text, "#define BOARD_LAYERS %d\n", plan->layers.count);
    text_print(&text, "#define BOARD_ALIGN %" PRId64 "\n", larger(plan->alignment, sizeof(void *)));
    text_add(&text, "#define BOARD_BYTES ");
    for (int i = 0; i < plan->inputs.count; i++)
        text_print(&text, "%zu, ", slot_bytes(&plan->inputs, i));
    for (int i = 0; i < plan->outputs.count; i++)
        text_print(&text, "%zu, ", slot_bytes(&plan->outputs, i));
    text_print(&text, "%" PRId64 ", %" PRId64 "\n", plan->state_bytes, plan->arena_bytes);
    text_print(&text, "#define BOARD_RESET(state) %s\n",
               plan->state_bytes ? format(cx, "%s_reset(state)", name) : "(void)(state)");
    text_print(&text, "#define BOARD_RUN(blocks) %s_run(blocks[BOARD_ARENA]%s", name,
               plan->state_bytes ? ", blocks[BOARD_STATE]" : "");
    for (int i = 0; i < plan->inputs.count + plan->outputs.count; i++)
        text_print(&text, ", blocks[%d]", i);
    text_add(&text, ")\n");
    return text_string(&text);
}

static void add_words(Context *cx, Strings *command, Strings words)
{
    for (int i = 0; i < words.count; i++)
        list_push(cx, command, words.items[i]);
}

static const char *build(Context *cx, const Compiled *compiled, const Tools *tools, bool profile)
{
    Recipe recipe = {.command = tools->compiler};
    for (int i = 0; i < compiled->output.files.count; i++)
        list_push(cx, &recipe.sources, compiled->output.files.items[i]);
    list_push(cx, &recipe.sources, save_text_file(cx, "board-model.h", model_header(cx, compiled)));
    list_push(cx, &recipe.sources,
              save_text_file(cx, "board-main.c", runtime_file("boards/host.c")));

    Strings *command = &recipe.command;
    command->items[0] = process_find(cx, command->items[0]);
    process_split_words(cx, command, profile ? "-O2 -pipe -DBOARD_PROFILE" : "-O2 -pipe");
    add_words(cx, command, compiled->output.cflags);
    process_split_words(cx, command, tools->cross ? "-static" : NULL);
    process_split_words(cx, command, tools->flags);
    process_split_words(cx, command, "board-main.c -o " RECIPE_PRODUCT);
    add_words(cx, command, compiled->output.ldflags);
    return cache_build(cx, &recipe);
}

/* The program takes all inputs of one run, then those of the next. */
static Bytes interleave_inputs(Context *cx, const Slots *slots, const RunRequest *request)
{
    size_t size = 0;
    for (int i = 0; i < slots->count; i++)
        size += (size_t)request->runs * slot_bytes(slots, i);
    if (slots->count == 1)
        return (Bytes){request->inputs[0], size};
    uint8_t *stream = allocate(cx, 1, size), *end = stream;
    for (int64_t run = 0; run < request->runs; run++)
        for (int i = 0; i < slots->count; i++) {
            size_t bytes = slot_bytes(slots, i);
            memcpy(end, (const char *)request->inputs[i] + run * bytes, bytes);
            end += bytes;
        }
    return (Bytes){stream, size};
}

static const void *take(Context *cx, Bytes *stream, void *place, size_t bytes)
{
    if (bytes > stream->size)
        fail(cx, STATUS_FAILED, "%s: error: the model's program ended before its results did",
             printable(cx, cx->subject));
    memcpy(place, stream->data, bytes);
    *stream = (Bytes){stream->data + bytes, stream->size - bytes};
    return place;
}

static RunResult read_results(Context *cx, const Plan *plan, const RunRequest *request,
                              Bytes stream)
{
    const Slots *slots = &plan->outputs;
    void **outputs = NEW_ARRAY(cx, void *, slots->count);
    for (int i = 0; i < slots->count; i++)
        outputs[i] = allocate(cx, (size_t)request->runs, slot_bytes(slots, i));
    for (int64_t run = 0; run < request->runs; run++)
        for (int i = 0; i < slots->count; i++)
            take(cx, &stream, (char *)outputs[i] + run * slot_bytes(slots, i),
                 slot_bytes(slots, i));
    RunResult result = {.outputs = (const void *const *)outputs};
    take(cx, &stream, &result.measured.time_us, sizeof(double));
    size_t bytes = (size_t)plan->layers.count * sizeof(double);
    if (request->profile)
        result.measured.layer_us = take(cx, &stream, allocate(cx, 1, bytes), bytes);
    return result;
}

static RunResult run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    Bytes input = interleave_inputs(cx, &compiled->plan->inputs, request);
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
    RunResult result = read_results(cx, compiled->plan, request, process_run(cx, &process));
    if (tools.emulator.count)
        result.measured = (Measurements){0};
    return result;
}

const Runner runner_local = {.obstacle = obstacle, .run = run};
