#include "command.h"
#include "layers.h"
#include "print.h"
#include "style.h"

static void describe(const json_t *report)
{
    double time = field_real(report, "time_us");
    layers_print(report);
    if (!json_object_get(report, "time_us"))
        return;
    printf("One run takes %s, at %.2f GMAC/s. Each time is the least of its repeats.\n",
           phrase_time(time).text,
           time > 0 ? field_real(report, field_of_macs(report)) / time / 1e3 : 0);
    if (json_object_get(report, "busy_share"))
        style_print(stdout, STYLE_CAUTION,
                    "These times are unreliable: the machine was busy, and other work had the "
                    "processor for %.0f%% of the time.\n",
                    100 * field_real(report, "busy_share"));
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_profile(ingot);
    if (!status && arguments->html)
        status = ingot_write_report_html(ingot, arguments->html);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_profile = {
    .name = "profile",
    .synopsis = "MODEL [-i X.npy ...]",
    .summary = "the same, with each layer's measured cost",
    .details =
        "Runs the model, on your inputs or on made-up ones, and measures each layer: time on\n"
        "a processor or GPU, instructions in firmware, and cycles in hardware.\n"
        "Made-up inputs are as large as the bounds of their sizes allow.",
    .example = "ingot profile examples/digits/int8/model.tflite",
    .operands = OPERANDS_MODEL,
    .run = run,
};
