#include "target/calyx/tools.h"

#include "host/environment.h"
#include "host/file.h"
#include "host/process.h"
#include "host/verilator.h"
#include "target/runtime.h"

/* Optimising the C++ takes about as long as it saves in this many cycles. */
#define CYCLES_WORTH_OPTIMIZING 4e5

/* Cargo installs into a folder that is often not on the PATH. */
static const char *find_calyx(Context *cx)
{
    const char *found = process_find(cx, "calyx");
    const char *cargo = environment_value(cx, "CARGO_HOME"), *home = environment_value(cx, "HOME");
    if (found || !(cargo || home))
        return found;
    return process_find(cx,
                        path_join(cx, cargo ? cargo : path_join(cx, home, ".cargo"), "bin/calyx"));
}

const char *calyx_tools_obstacle(Context *cx)
{
    if (!find_calyx(cx))
        return "the program 'calyx' is missing; `cargo install calyx --version 0.7.1 --locked`";
    return verilator_obstacle(cx);
}

static OutputFile calyx_output(Context *cx, const char *name, const char *arguments, Bytes input)
{
    Process process = {.role = "the Calyx compiler", .input = input};
    list_push(cx, &process.words, find_calyx(cx));
    process_split_words(cx, &process.words, arguments);
    OutputFile file = {.name = name};
    list_push(cx, &file.parts, process_run(cx, &process));
    return file;
}

/* The order of its lines varies from run to run. The check that is left out takes time in the
 * square of the program's length. */
static OutputFile derive_verilog(Context *cx, Files sources)
{
    return calyx_output(cx, "design.sv",
                        "-b verilog --synthesis --disable-verify --log error -d well-formed",
                        sources.items[0].parts.items[0]);
}

/* `go` and `reset` come from a register, so that no logic hangs on an input and is evaluated at
 * both edges of the clock. */
static const char *bench_text(Context *cx, const Strings *instances)
{
    Text text = text_new(cx);
    text_add(&text, "module bench(input logic clk, start, output logic done, output int layer);\n"
                    "  logic go = 0;\n"
                    "  always_ff @(posedge clk) go <= start;\n"
                    "  main main(.clk, .go, .reset(!go), .done);\n"
                    "  assign layer = 0");
    for (int i = 0; i < instances->count; i++)
        text_print(&text, "\n    | 32'(main.%s_layer)", instances->items[i]);
    text_add(&text, ";\nendmodule\n");
    return text_string(&text);
}

const char *calyx_scope(Context *cx, const Memory *memory, int bank)
{
    return format(cx, "TOP.bench.main.%s", memory->names[bank]);
}

const char *calyx_build(Context *cx, const Output *output, double cycles)
{
    Simulator simulator = {SIMULATOR_PROGRAM, .top = "bench", .derive = derive_verilog};
    list_push(cx, &simulator.sources, (OutputFile){"design.futil", output->files.items[0].parts});
    list_push(cx, &simulator.sources, calyx_output(cx, "calyx.txt", "--version", (Bytes){0}));
    const char *const sources[][2] = {
        {"bench.sv", bench_text(cx, output->details)},
        {"harness.cpp", runtime_file("calyx/harness.cpp")},
        {"memories.vlt", "`verilator_config\npublic_flat_rw -module \"seq_mem_d1\" -var \"mem\"\n"},
    };
    for (int i = 0; i < COUNT(sources); i++)
        list_push(cx, &simulator.sources, output_text_file(cx, sources[i][0], sources[i][1]));
    process_split_words(cx, &simulator.flags,
                        "memories.vlt design.sv -Wno-fatal -Wno-lint -Wno-style --x-assign fast "
                        "--x-initial fast --inline-mult 0 --output-split 0");
    process_split_words(cx, &simulator.flags,
                        cycles < CYCLES_WORTH_OPTIMIZING ? "-MAKEFLAGS OPT_FAST=-O0"
                                                         : "-MAKEFLAGS OPT_FAST=-O1");
    return verilator_build(cx, &simulator);
}
