#include "host/board.h"

#include <string.h>

#include "host/board_header.h"
#include "host/environment.h"
#include "host/process.h"
#include "plan/actual.h"
#include "target/runtime.h"

Strings board_tool(Context *cx, const char *variable, const char *otherwise)
{
    Strings words = {0};
    process_split_words(cx, &words, environment_value(cx, variable));
    if (!words.count && otherwise)
        list_push(cx, &words, otherwise);
    return words;
}

Strings board_c_compiler(Context *cx)
{
    const char *const *usual = system_conventions.c_compilers, *const *found = usual;
    while (*found && !process_find(cx, *found))
        found++;
    return board_tool(cx, "CC", *found ? *found : *usual);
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
              output_text_file(cx, "board-model.h", board_header(cx, compiled)));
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

static void add_input_shapes(Text *stream, const Plan *plan, const RunRequest *request, int64_t run)
{
    for (int i = 0; i < plan->inputs.count; i++) {
        Type type = run_input_type(plan, request, run, i);
        for (int axis = 0; axis < type.rank; axis++)
            text_add_bytes(stream, &(int32_t){(int32_t)type.dims[axis]}, sizeof(int32_t));
    }
}

Bytes board_input_stream(Context *cx, const Plan *plan, const RunRequest *request)
{
    const Slots *slots = &plan->inputs;
    if (slots->count == 1 && !request->state && !plan->takes_shapes)
        return (Bytes){request->inputs[0],
                       (size_t)(request->runs * type_bytes(slots->items->type))};
    Text stream = text_new(cx);
    if (request->state)
        text_add_bytes(&stream, request->state, (size_t)plan->state_bytes);
    size_t *done = NEW_ARRAY(cx, size_t, slots->count);
    for (int64_t run = 0; run < request->runs; run++) {
        if (plan->takes_shapes)
            add_input_shapes(&stream, plan, request, run);
        for (int i = 0; i < slots->count; i++) {
            size_t bytes = (size_t)type_bytes(run_input_type(plan, request, run, i));
            text_add_bytes(&stream, (const char *)request->inputs[i] + done[i], bytes);
            done[i] += bytes;
        }
    }
    return (Bytes){(const uint8_t *)text_string(&stream), stream.size};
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

static Type take_type(Context *cx, Bytes *stream, const Slot *slot)
{
    Type type = slot->type;
    for (int axis = 0; axis < type.rank; axis++) {
        int32_t size;
        memcpy(&size, advance(cx, stream, sizeof size), sizeof size);
        if (size < 0 || size > size_bound(type.dims[axis]))
            fail(cx, STATUS_FAILED, "%s: error: the model's program gave '%s' an impossible size",
                 printable(cx, cx->subject), printable(cx, slot->name));
        type.dims[axis] = size;
    }
    return type;
}

/* Reads a copy of the stream, for the types and for the room that each output needs in all. */
static void survey_outputs(Context *cx, Bytes stream, const Plan *plan, int64_t runs, Type *types,
                           size_t *bytes)
{
    const Slots *slots = &plan->outputs;
    for (int64_t run = 0; run < runs; run++, types += slots->count) {
        for (int i = 0; i < slots->count; i++)
            types[i] = take_type(cx, &stream, &slots->items[i]);
        for (int i = 0; i < slots->count; i++) {
            advance(cx, &stream, (size_t)type_bytes(types[i]));
            bytes[i] += (size_t)type_bytes(types[i]);
        }
    }
}

static RunResult take_outputs(Context *cx, Bytes *stream, const Plan *plan, int64_t runs)
{
    const Slots *slots = &plan->outputs;
    size_t *room = NEW_ARRAY(cx, size_t, slots->count), shapes_bytes = 0;
    Type *types = plan->takes_shapes ? NEW_ARRAY(cx, Type, runs * slots->count) : NULL;
    if (types)
        survey_outputs(cx, *stream, plan, runs, types, room);
    char **starts = NEW_ARRAY(cx, char *, slots->count),
         **ends = NEW_ARRAY(cx, char *, slots->count);
    for (int i = 0; i < slots->count; i++) {
        Type type = slots->items[i].type;
        starts[i] = ends[i] = allocate(cx, types ? room[i] : (size_t)(runs * type_bytes(type)), 1);
        shapes_bytes += types ? (size_t)type.rank * sizeof(int32_t) : 0;
    }
    RunResult result = {(const void *const *)starts, .output_types = types};
    for (int64_t run = 0; run < runs; run++) {
        advance(cx, stream, shapes_bytes);
        for (int i = 0; i < slots->count; i++) {
            size_t bytes = (size_t)type_bytes(run_output_type(plan, &result, run, i));
            memcpy(ends[i], advance(cx, stream, bytes), bytes);
            ends[i] += bytes;
        }
    }
    return result;
}

const void *const *board_take_outputs(Context *cx, Bytes *stream, const Plan *plan, int64_t runs)
{
    return take_outputs(cx, stream, plan, runs).outputs;
}

RunResult board_take_results(Context *cx, Bytes *stream, const Plan *plan,
                             const RunRequest *request)
{
    RunResult result = take_outputs(cx, stream, plan, request->runs);
    if (request->state)
        result.state = board_take(cx, stream, (size_t)plan->state_bytes);
    return result;
}

const int64_t *board_take_sizes(Context *cx, Bytes *stream, const Plan *plan)
{
    if (!plan->varies)
        return NULL;
    return board_take_last(cx, stream, (size_t)plan->checks.count * sizeof(int64_t));
}

void board_refuse_inputs(Context *cx, const Origin *layer, const char *cause,
                         const RunRequest *request, int64_t run)
{
    fail_at(cx, layer, "%s%s\n  help: check that the inputs are meant for this model", cause,
            runner_when(cx, request, run));
}

void board_require_sizes(Context *cx, const Plan *plan, const RunRequest *request,
                         BoardFailure failure, const int64_t *sizes)
{
    SizeSteps steps = plan_size_steps(cx, plan);
    for (int i = 0; i < steps.count; i++) {
        if (steps.items[i]->check != failure.check - 1)
            continue;
        const Check *check = &plan->checks.items[failure.check - 1];
        plan_set_sizes(cx, plan, runner_input_types(cx, plan, request, failure.run), sizes);
        const char *values = size_step_values(cx, steps.items[i]);
        fail_at(cx, check_origin(cx, check), "%s%s%s%s", printable(cx, check->cause),
                values ? "\n  note: " : "", values ? values : "",
                runner_when(cx, request, failure.run));
    }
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
