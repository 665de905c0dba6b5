#include "host/board.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "host/process.h"
#include "plan/layer/failure.h"
#include "plan/module/training.h"
#include "target/runtime.h"

Strings board_tool(Context *cx, const char *variable, const char *otherwise)
{
    Strings words = {0};
    process_split_words(cx, &words, getenv(variable));
    if (!words.count && otherwise)
        list_push(cx, &words, otherwise);
    return words;
}

static size_t slot_bytes(const Slots *slots, int index)
{
    return (size_t)type_bytes(slots->items[index].type);
}

/* Only those of NAME_run, the first `named`, have a function that gives their place. */
static void print_slots(Text *text, const char *name, const char *side, Slots slots, int named)
{
    for (int i = 0; i < slots.count; i++)
        if (i < named)
            text_print(text, "%s_%s_%d(arena), ", name, side, i);
        else
            text_print(text, "(char *)(arena) + %" PRId64 ", ", slots.items[i].storage->offset);
}

/* Through a pointer, so that the model is built as it would be in a file of its own. */
static void print_call(Text *text, const Compiled *compiled)
{
    const Plan *plan = compiled->plan;
    bool trains = training_is_step(compiled->module, plan);
    const char *function = format(text->cx, "%s_%s", compiled->name, trains ? "train_step" : "run");
    int label = plan->inputs.count - 2, loss = plan->inputs.count + plan->outputs.count - 1;
    text_print(text, "static __typeof__(%s) *volatile board_model = %s;\n", function, function);
    text_add(text, "#define BOARD_RUN(blocks) (");
    if (trains)
        text_print(text, "*(float *)blocks[%d] = ", loss);
    text_print(text, "board_model(blocks[BOARD_ARENA]%s",
               plan->state_bytes ? ", blocks[BOARD_STATE]" : "");
    for (int i = 0; i <= loss; i++)
        if (!trains || (i != label && i != label + 1 && i != loss))
            text_print(text, ", blocks[%d]", i);
    if (trains)
        text_print(text, ", %sblocks[%d], *(float *)blocks[%d]), 0)\n",
                   plan->inputs.items[label].type.dtype == DTYPE_INT32 ? "*(int32_t *)" : "", label,
                   label + 1);
    else
        text_add(text, "))\n");
}

/* Each named entry's prefix and arguments, for runtime/boards/library.c. */
static void print_entries(Text *text, const Module *module)
{
    text_add(text, "#define BOARD_ENTRIES(ENTRY)");
    for (int i = 0; module && i < module->entries.count; i++) {
        const Plan *plan = module->entries.items[i].plan;
        text_print(text, " ENTRY(%s, arena%s", module->entries.items[i].symbol,
                   plan->state_bytes ? ", state" : "");
        for (int j = 0; j < plan->inputs.count + plan->outputs.count; j++)
            text_print(text, ", tensors[%d]", j);
        text_add(text, ")");
    }
    text_add(text, "\n");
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
    text_print(&text, "#define BOARD_KEEPS_STATE %d\n", training_is_step(compiled->module, plan));
    text_add(&text, "#define BOARD_SLOTS(arena) ");
    const Plan *run = compiled->module ? compiled->module->plan : plan;
    print_slots(&text, name, "input", plan->inputs, run->inputs.count);
    print_slots(&text, name, "output", plan->outputs, run->outputs.count);
    text_print(&text, "\n#define BOARD_RESET(state) %s\n",
               plan->state_bytes ? format(cx, "%s_reset(state)", name) : "(void)(state)");
    text_print(&text, "#define BOARD_FAILED_CHECK(arena) %s\n",
               plan->failure ? format(cx, "*(const int32_t *)((char *)(arena) + %" PRId64 ")",
                                      plan->failure->offset)
                             : "0");
    text_print(&text, "#define BOARD_FAILURE %s_failure\n", name);
    print_entries(&text, compiled->module);
    print_call(&text, compiled);
    return text_string(&text);
}

static void add_words(Context *cx, Strings *command, Strings words)
{
    for (int i = 0; i < words.count; i++)
        list_push(cx, command, words.items[i]);
}

Recipe board_recipe(Context *cx, const Compiled *compiled, const char *program, Strings compiler,
                    Strings flags)
{
    Recipe recipe = {0};
    for (int i = 0; i < compiled->output.files.count; i++)
        list_push(cx, &recipe.sources, compiled->output.files.items[i]);
    list_push(cx, &recipe.sources,
              output_text_file(cx, "board-model.h", model_header(cx, compiled)));
    list_push(cx, &recipe.sources, output_text_file(cx, "board-main.c", runtime_file(program)));

    Strings *command = &recipe.command;
    add_words(cx, command, compiler);
    command->items[0] = process_find(cx, command->items[0]);
    process_split_words(cx, command, "-O2 -pipe");
    add_words(cx, command, compiled->output.cflags);
    add_words(cx, command, flags);
    process_split_words(cx, command, "board-main.c -o " RECIPE_PRODUCT);
    add_words(cx, command, compiled->output.ldflags);
    return recipe;
}

Bytes board_input_stream(Context *cx, const Plan *plan, const RunRequest *request)
{
    const Slots *slots = &plan->inputs;
    size_t first = request->state ? (size_t)plan->state_bytes : 0, size = first;
    for (int i = 0; i < slots->count; i++)
        size += (size_t)request->runs * slot_bytes(slots, i);
    if (slots->count == 1 && !first)
        return (Bytes){request->inputs[0], size};
    uint8_t *stream = allocate(cx, 1, size), *end = stream + first;
    if (first)
        memcpy(stream, request->state, first);
    for (int64_t run = 0; run < request->runs; run++)
        for (int i = 0; i < slots->count; i++) {
            size_t bytes = slot_bytes(slots, i);
            memcpy(end, (const char *)request->inputs[i] + run * bytes, bytes);
            end += bytes;
        }
    return (Bytes){stream, size};
}

static const uint8_t *advance(Context *cx, Bytes *stream, size_t bytes)
{
    if (bytes > stream->size)
        fail(cx, STATUS_FAILED, "%s: error: the model's program ended before its results did",
             printable(cx, cx->subject));
    *stream = (Bytes){stream->data + bytes, stream->size - bytes};
    return stream->data - bytes;
}

void *board_take(Context *cx, Bytes *stream, size_t bytes)
{
    return duplicate(cx, advance(cx, stream, bytes), bytes);
}

const void *const *board_take_outputs(Context *cx, Bytes *stream, const Plan *plan, int64_t runs)
{
    const Slots *slots = &plan->outputs;
    void **outputs = NEW_ARRAY(cx, void *, slots->count);
    for (int i = 0; i < slots->count; i++)
        outputs[i] = allocate(cx, (size_t)runs, slot_bytes(slots, i));
    for (int64_t run = 0; run < runs; run++)
        for (int i = 0; i < slots->count; i++) {
            size_t bytes = slot_bytes(slots, i);
            memcpy((char *)outputs[i] + run * bytes, advance(cx, stream, bytes), bytes);
        }
    return (const void *const *)outputs;
}

RunResult board_take_results(Context *cx, Bytes *stream, const Plan *plan,
                             const RunRequest *request)
{
    RunResult result = {.outputs = board_take_outputs(cx, stream, plan, request->runs)};
    if (request->state)
        result.state = board_take(cx, stream, (size_t)plan->state_bytes);
    return result;
}

void board_refuse_inputs(Context *cx, const Origin *layer, const char *cause,
                         const RunRequest *request, int64_t run)
{
    const char *when = "";
    if (request->runs > 1)
        when = format(cx, ", in run %" PRId64 " of %" PRId64, run + 1, request->runs);
    fail_at(cx, layer, "%s%s\n  help: check that the inputs are meant for this model", cause, when);
}

void board_require_checks(Context *cx, const Plan *plan, const RunRequest *request,
                          BoardFailure failure)
{
    if (failure.check < 1 || failure.check > plan->checks.count)
        return;
    const Check *check = &plan->checks.items[failure.check - 1];
    board_refuse_inputs(cx, check_origin(cx, check), printable(cx, check->cause), request,
                        failure.run);
}

void *board_take_last(Context *cx, Bytes *stream, size_t bytes)
{
    size_t before = stream->size > bytes ? stream->size - bytes : 0;
    Bytes tail = {stream->data + before, stream->size - before};
    stream->size = before;
    return board_take(cx, &tail, bytes);
}
