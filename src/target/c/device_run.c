#include "target/c/device_run.h"

#include "target/c/offload_code.h"
#include "target/c/run.h"

/* The extra output: these, and then each of the device's layers. */
enum { COUNTER_CYCLES, COUNTER_LOAD_CYCLES, COUNTER_LAYERS };

static void print_opening(Text *text, const Compiled *compiled, const DeviceBench *bench)
{
    const char *name = compiled->name;
    text_print(text, "#define BOARD_SECONDS %d\n", compiled->device->request.seconds);
    text_print(text, "%s#include \"%s.c\"\n#include <stdlib.h>\n", bench->before_model, name);
    text_print(text, "static %s_device board_handle;\n%s", name, bench->after_model);
    text_print(text, "static void board_end(void) { %s_close(&board_handle); %s}\n", name,
               bench->disconnect);
    text_print(text, "static void board_begin(void) {\n%s", bench->connect);
    text_print(text, "%s_open(&board_handle%s);\natexit(board_end);\n}\n", name,
               bench->open_arguments);
}

static const char *wrapper_text(Context *cx, const Compiled *compiled, const DeviceBench *bench,
                                const char *wrapper)
{
    const Plan *plan = compiled->plan;
    const Deployment *device = compiled->device;
    Text text = text_new(cx), parameters = text_new(cx), arguments = text_new(cx);
    print_opening(&text, compiled, bench);
    for (int i = 0; i < plan->inputs.count + plan->outputs.count; i++) {
        text_print(&parameters, ", void *tensor_%d", i);
        text_print(&arguments, ", tensor_%d", i);
    }
    text_print(&text, "#define %s_reset %s_reset\n", wrapper, compiled->name);
    text_print(&text, "#define %s_failure %s_failure\n", wrapper, compiled->name);
    text_print(&text, "static int %s_run(void *arena%s%s, uint64_t *counters) {\n", wrapper,
               plan->state_bytes ? ", void *state" : "", text_string(&parameters));
    text_add(&text, "static int is_open;\nif (!is_open) board_begin();\nis_open = 1;\n");
    text_print(&text, "int status = %s_run(arena%s, &board_handle%s);\n", compiled->name,
               plan->state_bytes ? ", state" : "", text_string(&arguments));
    text_print(&text, "if (board_handle.link.status) fprintf(stderr, \"%s\\n\", status);\n",
               bench->complaint);
    text_print(&text, "counters[%d] = board_handle.link.cycles;\ncounters[%d] = %s;\n",
               COUNTER_CYCLES, COUNTER_LOAD_CYCLES,
               bench->counts_transfers ? "board_handle.link.load_cycles" : "0");
    text_print(&text, "memcpy(counters + %d, board_handle.layer_cycles, %d * sizeof *counters);\n",
               COUNTER_LAYERS, device->layer_count);
    text_add(&text, "return status;\n}\n");
    return text_string(&text);
}

static void link_library(Context *cx, Compiled *wrapped, const char *path)
{
    const Deployment *device = wrapped->device;
    Offload library = {.library = path};
    Strings flags = wrapped->output.ldflags;
    wrapped->output.ldflags = (Strings){0};
    for (int i = 0; i < device->host_ldflag_count; i++)
        list_push(cx, &wrapped->output.ldflags, flags.items[i]);
    offload_link(cx, &wrapped->output, &library, wrapped->name);
}

static Compiled wrap(Context *cx, const Compiled *compiled, const DeviceBench *bench)
{
    Plan *plan = duplicate(cx, compiled->plan, sizeof *plan);
    Type type = TYPE(DTYPE_INT64, COUNTER_LAYERS + compiled->device->layer_count);
    list_push(cx, &plan->outputs, (Slot){.type = type, .storage = NEW(cx, Storage)});
    Compiled wrapped = *compiled;
    wrapped.name = format(cx, "%s_with_device", compiled->name);
    wrapped.plan = plan;
    list_push(cx, &wrapped.output.files,
              output_text_file(cx, format(cx, "%s.c", wrapped.name),
                               wrapper_text(cx, compiled, bench, wrapped.name)));
    link_library(cx, &wrapped, bench->library);
    return wrapped;
}

/* The counters add up over the runs. The host's own time would mostly be the simulator's. */
static Measurements measure(Context *cx, const Compiled *compiled, const DeviceBench *bench,
                            const int64_t *counters, int64_t runs)
{
    const Deployment *device = compiled->device;
    int64_t *layers = NEW_ARRAY(cx, int64_t, compiled->plan->layers.count);
    Measurements measured = {.cycles = counters[COUNTER_CYCLES] / runs, .layer_cycles = layers};
    int64_t moving = measured.cycles;
    for (int i = 0, next = COUNTER_LAYERS; i < compiled->plan->layers.count; i++) {
        layers[i] = device->regions[i] < 0 ? 0 : counters[next++] / runs;
        moving -= layers[i];
    }
    measured.fields = json_own(cx, json_pack("{s:I}", "cycles", (json_int_t)measured.cycles));
    if (bench->counts_transfers) {
        json_object_set_new(measured.fields, "transfer_cycles", json_integer(moving));
        json_object_set_new(measured.fields, "load_cycles",
                            json_integer(counters[COUNTER_LOAD_CYCLES]));
    }
    return measured;
}

RunResult device_run(Context *cx, const Compiled *compiled, const RunRequest *request,
                     const DeviceBench *bench)
{
    Compiled wrapped = wrap(cx, compiled, bench);
    RunRequest plain = *request;
    plain.profile &= !bench->counts_cycles;
    RunResult result = c_run(cx, &wrapped, &plain);
    const int64_t *counters = result.outputs[compiled->plan->outputs.count];
    int64_t last_run = (request->runs - 1) * (COUNTER_LAYERS + compiled->device->layer_count);
    if (bench->counts_cycles && request->runs)
        result.measured = measure(cx, compiled, bench, counters + last_run, request->runs);
    return result;
}
