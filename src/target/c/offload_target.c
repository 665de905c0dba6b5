#include "target/c/offload_target.h"

#include "host/processor.h"
#include "target/c/device_run.h"
#include "target/c/offload_code.h"
#include "target/c/offload_library.h"
#include "target/c/run.h"
#include "target/runtime.h"

static const Device *describe(Context *cx, const DeviceKind *kind, Lanes lanes)
{
    (void)lanes;
    return offload_device(cx, kind->details);
}

static void refuse_idle(Context *cx, const DeviceKind *kind, const Graph *graph)
{
    const Offload *offload = kind->details;
    if (offload->shipped.data)
        fail_at(cx, NULL,
                "the example adder only adds int32 values, and this model has no such sum");
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const char *symbol = offload_lacking_symbol(offload, graph->nodes.items[id]);
        if (symbol)
            fail_at(cx, graph->nodes.items[id]->origin,
                    "%s lacks the symbol %s, and has no kernel for any other layer\n"
                    "  help: define it with C linkage, as docs/offload.md shows",
                    printable(cx, offload->library), symbol);
    }
}

static Deployment link_calls(Context *cx, const DeviceKind *kind, Plan *plan, Lanes lanes,
                             int64_t ram)
{
    (void)lanes;
    (void)ram;
    return (Deployment){.code = offload_code(cx, plan, kind->details), .details = kind->details};
}

static void add_files(Context *cx, Output *output, const Deployment *deployment,
                      const EmitOptions *options)
{
    offload_link(cx, output, deployment->details, options->name);
}

static const char *obstacle(Context *cx, const Target *target)
{
    if (processor_missing_feature(target))
        return "a device's library does not run in an emulator; use --target native";
    return c_obstacle(cx, target);
}

static RunResult run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Offload *offload = compiled->device->details;
    DeviceBench bench = {
        .library = offload->library,
        .before_model = runtime_file("offload/board.h"),
        .after_model = "",
        .connect = "",
        .disconnect = "",
        .open_arguments = "",
        .complaint = "VerilatorAlloc gave no device; the status is %d",
        .counts_cycles = offload->cycle_counter >= 0,
    };
    return device_run(cx, compiled, request, &bench);
}

const Target *offload_target(Context *cx, const Target *host, const DeviceSettings *settings,
                             Lanes lanes)
{
    DeviceKind kind = {
        .option = "--offload",
        .details = offload_open(cx, settings, lanes),
        .describe = describe,
        .refuse_idle = refuse_idle,
        .link = link_calls,
        .add_files = add_files,
    };
    Target *target = duplicate(cx, host, sizeof *host);
    target->takes.lanes = true;
    target->can = (TargetAbilities){.run_in_sequence = true};
    target->device = duplicate(cx, &kind, sizeof kind);
    target->obstacle = obstacle;
    target->run = run;
    return target;
}
