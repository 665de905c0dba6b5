#include "command.h"
#include "compression.h"
#include "layers.h"
#include "print.h"

static void describe(const json_t *report)
{
    layers_print(report);
    compression_print_tensors(report);
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    IngotStatus status = ingot_compile(ingot);
    if (!status && arguments->html)
        status = ingot_write_report_html(ingot, arguments->html);
    if (!status)
        print_report(ingot, arguments->json, describe);
    return status;
}

const Command command_inspect = {
    .name = "inspect",
    .synopsis = "MODEL [--html FILE]",
    .summary = "show inputs, outputs, layers, kernels, MACs, RAM and flash",
    .details = "Shows what each layer of the compiled model computes and costs.\n"
               "The page of --html adds the fused graph, and a map of the arena over time.",
    .example = "ingot inspect examples/digits/int8/model.tflite --html digits.html",
    .operands = OPERANDS_MODEL,
    .run = run,
};
