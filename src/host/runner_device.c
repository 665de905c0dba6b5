/* Wraps the model as one that needs no device, for the local runner. The wrapper opens the device
 * on its first run, and gives the device's counters as one more output. */
#include "host/runner_device.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "driver/device.h"
#include "host/process.h"
#include "host/processor.h"
#include "host/verilator.h"
#include "target/c/offload_code.h"
#include "target/printer.h"
#include "target/rtl/emit.h"
#include "target/runtime.h"

/* The extra output: these, and then each of the device's layers. */
enum { COUNTER_CYCLES, COUNTER_LOAD_CYCLES, COUNTER_LAYERS };

static const char *obstacle(Context *cx, const TargetEntry *target)
{
    if (processor_missing_feature(target))
        return "a device's library does not run in an emulator; use --target native";
    const char *lack = runner_local.obstacle(cx, target);
    return lack || target->machine != MACHINE_ACCELERATOR ? lack : verilator_obstacle(cx);
}

static int64_t roomy(int64_t needed, int64_t least)
{
    while (least < needed)
        least *= 4;
    return least;
}

/* Cycles do not depend on the size of the memories, so one build with large ones serves most
 * models. */
static const char *build_simulator(Context *cx, const Hardware *needed, bool traces)
{
    Lanes lanes = needed->lanes;
    Hardware hardware = {lanes, roomy(needed->arena_bytes, 1 << 19),
                         roomy(needed->weight_rows, (1 << 20) / (lanes.rows * lanes.columns)),
                         roomy(needed->scale_rows, (1 << 14) / lanes.columns),
                         roomy(needed->stamps, 1 << 8)};
    Output design = {0};
    rtl_emit_design(cx, &design, &hardware, "ingot");
    Simulator simulator = {.kind = SIMULATOR_LIBRARY, .top = "ingot_accelerator"};
    for (int i = 0; i < design.files.count; i++)
        list_push(cx, &simulator.sources, design.files.items[i]);
    list_push(cx, &simulator.sources, output_text_file(cx, "bus.h", runtime_file("rtl/bus.h")));
    list_push(cx, &simulator.sources,
              output_text_file(cx, "simulator.cpp", runtime_file("rtl/simulator.cpp")));
    process_split_words(
        cx, &simulator.flags,
        "--prefix Vaccelerator -Wno-fatal --output-split 0 -MAKEFLAGS OPT_FAST=-O1");
    process_split_words(cx, &simulator.flags, traces ? "--trace --trace-depth 2" : NULL);
    return verilator_build(cx, &simulator);
}

/* Verilator would go on without it. */
static void require_writable(Context *cx, const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const char *cause = strerror(errno);
    if (descriptor < 0)
        fail(cx, STATUS_FAILED, "%s: error: cannot write the waveform: %s", printable(cx, path),
             cause);
    close(descriptor);
}

static void print_opening(Text *text, const Compiled *compiled)
{
    const Deployment *device = compiled->device;
    const char *name = compiled->name;
    bool is_simulated = device->program != NULL;
    text_print(text, "#define BOARD_SECONDS %d\n", device->request.seconds);
    text_add(text, is_simulated ? "" : runtime_file("offload/board.h"));
    text_print(text, "#include \"%s.c\"\n#include <stdlib.h>\n", name);
    text_print(text, "static %s_device board_handle;\n", name);
    if (is_simulated)
        text_add(text, "IngotBus ingot_simulator_open(const char *waveform);\n"
                       "void ingot_simulator_close(IngotBus *bus);\nstatic IngotBus board_bus;\n");
    text_print(text, "static void board_end(void) { %s_close(&board_handle); %s}\n", name,
               is_simulated ? "ingot_simulator_close(&board_bus); " : "");
    text_add(text, "static void board_begin(void) {\n");
    if (is_simulated)
        text_print(
            text, "board_bus = ingot_simulator_open(%s);\n",
            c_string_literal(text->cx, device->request.waveform ? device->request.waveform : ""));
    text_print(text, "%s_open(&board_handle%s);\natexit(board_end);\n}\n", name,
               is_simulated ? ", &board_bus" : "");
}

static const char *wrapper_text(Context *cx, const Compiled *compiled, const char *wrapper)
{
    const Plan *plan = compiled->plan;
    const Deployment *device = compiled->device;
    Text text = text_new(cx), parameters = text_new(cx), arguments = text_new(cx);
    print_opening(&text, compiled);
    for (int i = 0; i < plan->inputs.count + plan->outputs.count; i++) {
        text_print(&parameters, ", void *tensor_%d", i);
        text_print(&arguments, ", tensor_%d", i);
    }
    text_print(&text, "#define %s_reset %s_reset\n", wrapper, compiled->name);
    text_print(&text, "static int %s_run(void *arena%s%s, uint64_t *counters) {\n", wrapper,
               plan->state_bytes ? ", void *state" : "", text_string(&parameters));
    text_add(&text, "static int is_open;\nif (!is_open) board_begin();\nis_open = 1;\n");
    text_print(&text, "int status = %s_run(arena%s, &board_handle%s);\n", compiled->name,
               plan->state_bytes ? ", state" : "", text_string(&arguments));
    text_print(&text, "if (board_handle.link.status) fprintf(stderr, \"%s\\n\", status);\n",
               device->program ? "the accelerator did not finish; its driver's status is %d"
                               : "VerilatorAlloc gave no device; the status is %d");
    text_print(&text, "counters[%d] = board_handle.link.cycles;\ncounters[%d] = %s;\n",
               COUNTER_CYCLES, COUNTER_LOAD_CYCLES,
               device->program ? "board_handle.link.load_cycles" : "0");
    text_print(&text, "memcpy(counters + %d, board_handle.layer_cycles, %d * sizeof *counters);\n",
               COUNTER_LAYERS, device->layer_count);
    text_add(&text, "return status;\n}\n");
    return text_string(&text);
}

static void link_library(Context *cx, Compiled *wrapped)
{
    const Deployment *device = wrapped->device;
    const char *waveform = device->request.waveform;
    if (waveform)
        require_writable(cx, waveform);
    Offload library = {.library = device->program
                                      ? build_simulator(cx, &device->program->hardware, waveform)
                                      : device->request.offload->library};
    Strings flags = wrapped->output.ldflags;
    wrapped->output.ldflags = (Strings){0};
    for (int i = 0; i < device->host_ldflag_count; i++)
        list_push(cx, &wrapped->output.ldflags, flags.items[i]);
    offload_link(cx, &wrapped->output, &library, wrapped->name);
}

static Compiled wrap(Context *cx, const Compiled *compiled)
{
    Plan *plan = duplicate(cx, compiled->plan, sizeof *plan);
    Type type = TYPE(DTYPE_INT64, COUNTER_LAYERS + compiled->device->layer_count);
    list_push(cx, &plan->outputs, (Slot){.type = type, .storage = NEW(cx, Storage)});
    Compiled wrapped = *compiled;
    wrapped.name = format(cx, "%s_with_device", compiled->name);
    wrapped.plan = plan;
    list_push(cx, &wrapped.output.files,
              output_text_file(cx, format(cx, "%s.c", wrapped.name),
                               wrapper_text(cx, compiled, wrapped.name)));
    link_library(cx, &wrapped);
    return wrapped;
}

/* The counters add up over the runs. The host's own time would mostly be the simulator's. */
static Measurements measure(Context *cx, const Compiled *compiled, const int64_t *counters,
                            int64_t runs)
{
    const Deployment *device = compiled->device;
    int64_t *layers = NEW_ARRAY(cx, int64_t, compiled->plan->layers.count);
    Measurements measured = {.cycles = counters[COUNTER_CYCLES] / runs, .layer_cycles = layers};
    int64_t moving = measured.cycles;
    for (int i = 0, next = COUNTER_LAYERS; i < compiled->plan->layers.count; i++) {
        layers[i] = device->regions[i] < 0 ? 0 : counters[next++] / runs;
        moving -= layers[i];
    }
    measured.fields = report_own(cx, json_pack("{s:I}", "cycles", (json_int_t)measured.cycles));
    if (device->program) {
        json_object_set_new(measured.fields, "transfer_cycles", json_integer(moving));
        json_object_set_new(measured.fields, "load_cycles",
                            json_integer(counters[COUNTER_LOAD_CYCLES]));
    }
    return measured;
}

static RunResult run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Offload *offload = compiled->device->request.offload;
    bool counts = !offload || offload->cycle_counter >= 0;
    Compiled wrapped = wrap(cx, compiled);
    RunRequest plain = *request;
    plain.profile &= !counts;
    RunResult result = runner_local.run(cx, &wrapped, &plain);
    const int64_t *counters = result.outputs[compiled->plan->outputs.count];
    int64_t last_run = (request->runs - 1) * (COUNTER_LAYERS + compiled->device->layer_count);
    if (counts && request->runs)
        result.measured = measure(cx, compiled, counters + last_run, request->runs);
    return result;
}

const Runner runner_device = {.obstacle = obstacle, .run = run};
