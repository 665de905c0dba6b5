#include "target/rtl/run.h"

#include <errno.h>
#include <string.h>

#include "host/guard.h"
#include "host/process.h"
#include "host/verilator.h"
#include "system/file.h"
#include "target/c/device_run.h"
#include "target/c/run.h"
#include "target/printer.h"
#include "target/rtl/emit.h"
#include "target/runtime.h"

const char *rtl_obstacle(Context *cx, const Target *target)
{
    const char *lack = c_obstacle(cx, target);
    return lack ? lack : verilator_obstacle(cx);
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
    SystemFile file = system_open(path, OPEN_TO_WRITE);
    const char *cause = strerror(errno);
    if (file == SYSTEM_NO_FILE)
        fail(cx, STATUS_FAILED, "%s: error: cannot write the waveform: %s", printable(cx, path),
             cause);
    system_close(file);
}

RunResult rtl_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Program *program = compiled->device->details;
    const char *waveform = compiled->device->request.waveform;
    /* The simulator writes this file itself, and only here is all of the model read. */
    if (waveform) {
        guard_foresee_file(cx, SAVES_WAVEFORM, waveform, compiled->device->request.force);
        require_writable(cx, waveform);
    }
    DeviceBench bench = {
        .library = build_simulator(cx, &program->hardware, waveform),
        .before_model = "",
        .after_model = "IngotBus ingot_simulator_open(const char *waveform);\n"
                       "void ingot_simulator_close(IngotBus *bus);\nstatic IngotBus board_bus;\n",
        .connect = format(cx, "board_bus = ingot_simulator_open(%s);\n",
                          c_string_literal(cx, waveform ? waveform : "")),
        .disconnect = "ingot_simulator_close(&board_bus); ",
        .open_arguments = ", &board_bus",
        .complaint = "the accelerator did not finish; its driver's status is %d",
        .counts_cycles = true,
        .counts_transfers = true,
    };
    return device_run(cx, compiled, request, &bench);
}
