#include "target/rtl/target.h"

#include "host/yosys.h"
#include "target/c/target.h"
#include "target/rtl/driver.h"
#include "target/rtl/emit.h"
#include "target/rtl/kernel.h"
#include "target/rtl/run.h"

static const Device *describe(Context *cx, const DeviceKind *kind, Lanes lanes)
{
    (void)kind;
    return rtl_device(cx, rtl_lanes(cx, lanes));
}

static json_t *describe_hardware(const Program *program)
{
    const Hardware *hardware = &program->hardware;
    return json_pack("{s:[i,i], s:I, s:I, s:I}", "lanes", hardware->lanes.rows,
                     hardware->lanes.columns, "arena_bytes", (json_int_t)hardware->arena_bytes,
                     "weight_bytes", (json_int_t)program->weights.size, "scale_bytes",
                     (json_int_t)program->scales.size);
}

static Deployment link_program(Context *cx, const DeviceKind *kind, Plan *plan, Lanes lanes,
                               int64_t ram)
{
    (void)kind;
    const Program *program = program_link(cx, plan, rtl_lanes(cx, lanes), ram);
    Lanes array = program->hardware.lanes;
    const DeviceCode *code = rtl_driver(cx, plan, program);
    return (Deployment){.code = code,
                        .details = program,
                        .hardware = json_own(cx, describe_hardware(program)),
                        .multipliers = array.rows * array.columns};
}

static void add_files(Context *cx, Output *output, const Deployment *deployment,
                      const EmitOptions *options)
{
    const Program *program = deployment->details;
    rtl_emit_design(cx, output, &program->hardware, options->name);
    if (options->weights != WEIGHTS_QUICK)
        rtl_emit_testbench(cx, output, program, options->name);
}

static json_t *synthesize(Context *cx, const Compiled *compiled)
{
    const Program *program = compiled->device->details;
    Output design = {0};
    rtl_emit_design(cx, &design, &program->hardware, "ingot");
    return yosys_resources(cx, design.files, "ingot_accelerator");
}

static const DeviceKind accelerator = {
    .has_own_memory = true, .describe = describe, .link = link_program, .add_files = add_files};

const Target target_rtl = {
    .name = "rtl",
    .summary = "SystemVerilog for an int8 accelerator, and C to drive it",
    .takes = {.threads = true, .lanes = true, .waveform = true},
    .plan = &c_portable_plan,
    .device = &accelerator,
    WRITES_C("cc"),
    .packaging = {.suits_boards = true},
    .obstacle = rtl_obstacle,
    .run = rtl_run,
    .synthesize = synthesize,
};
