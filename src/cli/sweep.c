#include <string.h>

#include "command.h"
#include "print.h"

static const char row_format[] = "%7s  %11s  %11s  %7s  %10s  %5s  %6s\n";

static void print_row(const json_t *report)
{
    const json_t *lanes = json_object_get(json_object_get(report, "accelerator"), "lanes");
    const json_t *used = json_object_get(report, "synthesis");
    printf(row_format,
           phrase("%dx%d", (int)json_integer_value(json_array_get(lanes, 0)),
                  (int)json_integer_value(json_array_get(lanes, 1)))
               .text,
           field_count(report, "cycles").text,
           phrase("%.1f%%", 100 * field_real(report, "utilization")).text,
           field_count(used, "luts").text, field_count(used, "flip_flops").text,
           field_count(used, "dsps").text, phrase("%g", field_real(used, "block_rams")).text);
    (void)fflush(stdout);
}

/* Does `action` for each size in the list, until one fails. */
static IngotStatus for_each_size(Ingot *ingot, const char *sizes, json_t *reports, bool prints,
                                 IngotStatus (*action)(Ingot *ingot))
{
    for (const char *at = sizes;; at++) {
        at += strspn(at, " ");
        int length = (int)strcspn(at, ",");
        IngotStatus status = ingot_set_option(ingot, "lanes", phrase("%.*s", length, at).text);
        if (!status)
            status = action(ingot);
        if (!status && reports) {
            json_array_append_new(reports, parse_json(ingot_report(ingot)));
            if (prints)
                print_row(json_array_get(reports, json_array_size(reports) - 1));
        }
        at += length;
        if (status || !*at)
            return status;
    }
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    const char *sizes = arguments->lanes ? arguments->lanes : "4x4,8x8,16x16";
    IngotStatus status =
        arguments->has_target ? INGOT_OK : ingot_set_option(ingot, "target", "rtl");
    /* Synthesis takes minutes, so a size that cannot work is found first. */
    if (!status)
        status = for_each_size(ingot, sizes, NULL, false, ingot_compile);
    if (status)
        return status;
    if (!arguments->json)
        printf(row_format, "lanes", "cycles", "utilisation", "LUTs", "flip-flops", "DSPs",
               "BRAM36");
    json_t *all = require_memory(json_pack("{s:i, s:[]}", "format", 1, "reports"));
    status = for_each_size(ingot, sizes, json_object_get(all, "reports"), !arguments->json,
                           ingot_synthesize);
    if (!status && arguments->json) {
        print_json(all);
    } else if (!status) {
        printf(
            "\nCycles are from Verilator, and the rest from Yosys for a Xilinx 7-series FPGA.\n");
    }
    json_decref(all);
    return status;
}

const Command command_sweep = {
    .name = "sweep",
    .synopsis = "MODEL [--lanes RxC,RxC,...]",
    .summary = "compare sizes of the accelerator: cycles against FPGA resources",
    .details = "Simulates and synthesises the model's accelerator at each size; the default is\n"
               "4x4,8x8,16x16. Each takes a few minutes, and is then cached.",
    .example = "ingot sweep examples/digits/int8/model.tflite --lanes 2x2,4x4",
    .operands = OPERANDS_MODEL,
    .takes_lane_list = true,
    .run = run,
};
